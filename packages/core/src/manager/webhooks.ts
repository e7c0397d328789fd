import { keyOf, type KubeObject } from '../api/object.ts';
import { apiVersionOf, isSecret, qualifiedName, type Resource } from '../api/resource.ts';
import { messageOf, stackOf } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import { inSpan } from '../base/tracer.ts';
import { namedKinds, type Definition } from '../controller/definition.ts';
import { convertingVersions, convertObject } from '../crd/convert.ts';
import {
  hooksOf,
  type Admission,
  type AdmissionRequest,
  type Hook,
  type Verdict,
} from '../webhook/admission.ts';
import { conversionCheckOf } from '../webhook/conversion-check.ts';
import type { Reads } from '../webhook/handler-context.ts';
import { review } from '../webhook/review.ts';
import { UnstorableMutation } from '../webhook/storage-version.ts';

/** A manager's webhooks: names and counts, and no object's body. */
export interface WebhooksSnapshot {
  /** The server's state, such as `running.serving`. Absent when there is no server. */
  readonly state?: string;
  /** When the certificate that is being served expires, as an ISO 8601 date. */
  readonly certificateExpiresAt?: string;
  readonly hooks: readonly {
    /** The admission webhook's name, or for a conversion the CRD's. */
    readonly name: string;
    readonly type: 'mutate' | 'validate' | 'convert';
    readonly kind: string;
    readonly reviews: number;
    readonly denials: number;
    /** Reviews whose handler threw or overran. */
    readonly failures: number;
  }[];
}

/** Whatever brings the reviews: an HTTPS server, or the in-memory cluster. */
export interface WebhookCarrier {
  /** Called when a hook or a converting kind has come or gone. */
  onChange?(): void;
  /** Why it cannot take reviews. */
  unready?(): string[];
  snapshot?(): Omit<WebhooksSnapshot, 'hooks'>;
}

/** An object that is created with `generateName` has no name yet. */
const keyOfRequest = ({ namespace, name }: AdmissionRequest): string =>
  keyOf({ namespace, name: name ?? '' });

class Counts {
  reviews = 0;
  denials = 0;
  failures = 0;
}

/** A manager's admission and conversion webhooks. It responds to reviews, and does not know how they arrive. */
export class Webhooks {
  carrier: WebhookCarrier | undefined;
  readonly #runtime: Runtime;
  readonly #reader: (kind: Resource) => Reads;
  /** By path. */
  readonly #hooks = new Map<string, { readonly hook: Hook; readonly counts: Counts }>();
  /** By group and kind. */
  readonly #conversions = new Map<
    string,
    { readonly kind: Resource; readonly check: Hook; readonly counts: Counts }
  >();
  /** The names of the CRDs whose kinds a controller reconciles. */
  readonly #reconciled = new Set<string>();

  /** `reader` is called for each read, since the client that it returns may change while a review is under way. */
  constructor(runtime: Runtime, reader: (kind: Resource) => Reads) {
    this.#runtime = runtime;
    this.#reader = reader;
  }

  get hooks(): Hook[] {
    return Array.from(this.#hooks.values(), ({ hook }) => hook);
  }

  /** For each kind that converts, the hook that refuses an object that cannot be converted. */
  get conversionChecks(): Hook[] {
    return Array.from(this.#conversions.values(), ({ check }) => check);
  }

  get convertingKinds(): Resource[] {
    return Array.from(this.#conversions.values(), ({ kind }) => kind);
  }

  /** A kind that is only read or owned may be another operator's to convert. */
  isReconciled(kind: Resource): boolean {
    return this.#reconciled.has(qualifiedName(kind));
  }

  hookAt(path: string): Hook | undefined {
    return this.#hooks.get(path)?.hook ?? this.conversionChecks.find((check) => check.path === path);
  }

  /** Registers the conversions of a controller's kinds. */
  addKindsOf(definition: Definition): void {
    if (definition.kind) this.#reconciled.add(qualifiedName(definition.kind));
    for (const kind of namedKinds(definition)) this.addKind(kind);
  }

  /** Registers its hooks and its kinds' conversions. The result removes the hooks. */
  addAdmission(admission: Admission): () => void {
    const hooks = hooksOf(admission);
    if (this.hooks.some((hook) => hook.admission.name === admission.name))
      throw new Error(`Two admission webhooks are named ${admission.name}. Give one of them another name.`);
    for (const { kind } of [...(admission.rbac ?? []), admission]) this.addKind(kind);
    for (const hook of hooks) this.#hooks.set(hook.path, { hook, counts: new Counts() });
    this.carrier?.onChange?.();
    return () => {
      for (const hook of hooks) if (this.hookAt(hook.path) === hook) this.#hooks.delete(hook.path);
      this.carrier?.onChange?.();
    };
  }

  addKind(kind: Resource): void {
    const id = `${kind.group}/${kind.kind}`;
    if (this.#conversions.has(id) || convertingVersions(kind).length === 0) return;
    this.#conversions.set(id, { kind, check: conversionCheckOf(kind), counts: new Counts() });
    this.carrier?.onChange?.();
  }

  /** Rejects, having logged why, if the handler throws or overruns. The request must not be used afterwards. */
  async admit(hook: Hook, request: AdmissionRequest, reads?: Reads): Promise<Verdict> {
    const { name, kind, failurePolicy } = hook.admission;
    const conversion = this.#conversions.get(`${kind.group}/${kind.kind}`);
    const { counts } = (conversion?.check === hook ? conversion : this.#hooks.get(hook.path)) ?? {
      counts: new Counts(),
    };
    counts.reviews++;
    let hasSeenSecret = isSecret(kind);
    const readerOf = (read: Resource): Reads => {
      hasSeenSecret ||= isSecret(read);
      return reads ?? this.#reader(read);
    };
    const noted: Reads = {
      get: (read, ref, options) => readerOf(read).get(read, ref, options),
      list: (read, query) => readerOf(read).list(read, query),
    };
    try {
      const verdict = await this.#review(hook, request, noted);
      if (verdict.denials.length > 0) counts.denials++;
      return verdict;
    } catch (cause) {
      // An error may quote what it choked on, as JSON.parse does.
      const error = hasSeenSecret ? 'its error is withheld, since it may quote a Secret' : messageOf(cause);
      if (cause instanceof UnstorableMutation) {
        counts.denials++;
        const message = `the result of mutate cannot be stored: ${error}`;
        return { denials: [{ field: 'apiVersion', message }], warnings: [] };
      }
      counts.failures++;
      this.#runtime.logger.error(`The ${hook.phase} function of webhook ${name} failed`, {
        webhook: hook.name,
        operation: request.operation,
        key: keyOfRequest(request),
        failurePolicy,
        error,
        ...(!hasSeenSecret && stackOf(cause)),
      });
      // eslint-disable-next-line preserve-caught-error -- The cause may quote a Secret.
      throw new Error(`${hook.phase} failed: ${error}`);
    }
  }

  /** The objects of one ConversionReview, in their order. Throws, having logged why, if any cannot be converted. */
  convert(objects: readonly KubeObject[], apiVersion: string): KubeObject[] {
    const kind = objects[0]?.kind ?? '';
    const attributes = { 'kubeactor.kind': kind, 'kubeactor.objects': objects.length };
    const span = this.#runtime.tracer?.()?.startReview(`convert ${kind}`, attributes);
    try {
      return span ? span.run(() => this.#convert(objects, apiVersion)) : this.#convert(objects, apiVersion);
    } catch (error) {
      span?.fail(error);
      throw error;
    } finally {
      span?.end();
    }
  }

  #review(hook: Hook, request: AdmissionRequest, reads: Reads): Promise<Verdict> {
    const { name, kind } = hook.admission;
    const span = this.#runtime.tracer?.()?.startReview(`${hook.phase} ${name}`, {
      'kubeactor.kind': kind.kind,
      'kubeactor.operation': request.operation,
      'kubeactor.key': keyOfRequest(request),
    });
    if (!span) return review(hook, request, reads, this.#runtime);
    return inSpan(span, async () => {
      const verdict = await review(hook, request, reads, this.#runtime);
      span.set({ 'kubeactor.allowed': verdict.denials.length === 0 });
      return verdict;
    });
  }

  #convert(objects: readonly KubeObject[], apiVersion: string): KubeObject[] {
    const [group, version = ''] = apiVersion.split('/');
    const conversion = this.#conversions.get(`${group}/${objects[0]?.kind}`);
    if (conversion) conversion.counts.reviews++;
    try {
      return objects.map((object) => {
        if (object.kind !== conversion?.kind.kind)
          throw new Error(`This operator does not convert ${object.kind} in ${group}.`);
        const { kind } = conversion;
        const known = [kind.version, ...Object.keys(kind.definition?.versions ?? {})];
        const unknown = [object.apiVersion, apiVersion].find((each) =>
          known.every((name) => each !== apiVersionOf({ ...kind, version: name })),
        );
        if (unknown === undefined) return convertObject(kind, object, version);
        throw new Error(
          `This operator does not know ${kind.kind} in ${unknown}. It knows ${known.join(', ')}.`,
        );
      });
    } catch (error) {
      if (conversion) conversion.counts.failures++;
      this.#runtime.logger.error('A conversion failed', { error: messageOf(error) });
      throw error;
    }
  }

  /**
   * Why the process is not ready, given why its controllers are not. Caches need conversions, and those reach only
   * a Pod that is ready, so a server that converts must not wait for the caches. Nor does a watch that breaks after
   * the start count: it breaks on every replica alike, and would leave the webhooks' Service with none.
   */
  unready(controllers: string[], hasStarted: boolean): string[] {
    const own = this.carrier?.unready?.();
    if (!own) return controllers;
    return this.#conversions.size > 0 || (hasStarted && this.#hooks.size > 0)
      ? own
      : [...own, ...controllers];
  }

  snapshot(): { webhooks?: WebhooksSnapshot } {
    const hooks: WebhooksSnapshot['hooks'] = [
      ...Array.from(this.#hooks.values(), ({ hook: { admission, phase }, counts }) => ({
        name: admission.name,
        type: phase,
        kind: admission.kind.kind,
        ...counts,
      })),
      ...Array.from(this.#conversions.values(), ({ kind, counts }) => ({
        name: qualifiedName(kind),
        type: 'convert' as const,
        kind: kind.kind,
        ...counts,
      })),
    ];
    return hooks.length > 0 ? { webhooks: { ...this.carrier?.snapshot?.(), hooks } } : {};
  }
}
