import {
  ApiError,
  clone,
  isEqual,
  messageOf,
  qualifiedName,
  reviewedKindOf,
  statusOfDenials,
  unconvertedVersionOf,
  type AdmissionOperation,
  type AdmissionRequest,
  type ObjectAnswer,
  type ObjectRequest,
  type Hook,
  type KubeObject,
  type ListRequest,
  type Phase,
  type Reads,
  type Ref,
  type ResourceType,
  type Verdict,
  type Webhooks,
  type WebhookScope,
} from '@kubeactor/core';
import { Namespace } from '@kubeactor/core/kinds';
import type { Stored } from '../store.ts';
import type { GatedRequest, WriteGate } from '../write-gate.ts';
import { isSelected, UnknownConditionError } from './matching.ts';

/** The webhooks that an in-memory cluster calls. */
export interface AdmissionSettings {
  readonly webhooks: Webhooks;
  readonly scope?: WebhookScope;
  /** What the handlers read through. By default their manager's client. */
  readonly reads?: Reads;
  readonly onWarning?: (message: string) => void;
}

/** What calling webhooks needs of the cluster. */
export interface AdmittingCluster {
  answer(request: GatedRequest): ObjectAnswer;
  list(request: ListRequest): KubeObject[];
  stored(type: ResourceType, ref: Ref): Stored | undefined;
  convert(object: Stored, from: ResourceType, to: ResourceType): Stored;
}

const USER = { username: 'kubernetes-admin', groups: ['system:masters', 'system:authenticated'] };

/** Thrown to stop a trial write where webhooks would run. It carries the object as it is at that point. */
class Reached extends Error {
  readonly object: Stored;
  readonly old: Stored | undefined;

  constructor(object: Stored, old: Stored | undefined) {
    super('A trial of a write has reached a gate.');
    this.object = object;
    this.old = old;
  }
}

const stop = (object: Stored, old: Stored | undefined): never => {
  throw new Reached(object, old);
};

/**
 * Calls webhook handlers for the in-memory cluster. Its writes are synchronous and handlers are not, so a write is tried
 * as far as the point where webhooks run, the handlers are awaited, and the write is made again with their response.
 */
export class MemoryAdmission {
  readonly settings: AdmissionSettings;
  readonly #cluster: AdmittingCluster;

  constructor(cluster: AdmittingCluster, settings: AdmissionSettings) {
    this.#cluster = cluster;
    this.settings = settings;
  }

  /** Whether any webhook may want this request. */
  covers(request: ObjectRequest): boolean {
    return (
      request.verb !== 'get' &&
      !['logs', 'exec'].includes(request.operation?.name ?? '') &&
      this.#hooksFor(request).length > 0
    );
  }

  /** Calls `commit` with the request to carry out, or with the webhooks' refusal. */
  async admit<T>(
    request: ObjectRequest,
    commit: (admitted: GatedRequest, refusal?: ApiError) => T,
  ): Promise<T> {
    const { type, name = '' } = request;
    const ref = { name, namespace: type.scope === 'Cluster' ? undefined : request.namespace };
    for (;;) {
      const stored = this.#cluster.stored(type, ref);
      let gate: WriteGate | undefined;
      try {
        if (request.verb !== 'delete') gate = await this.#gateFor(request);
        else
          for (const object of this.#doomedBy(request))
            await this.#call('validate', request, undefined, object);
      } catch (error) {
        if (error instanceof ApiError) return commit(request, error);
        throw error;
      }
      // The server, too, calls the webhooks again when another write has come between.
      if (this.#cluster.stored(type, ref) === stored) return commit({ ...request, gate });
    }
  }

  /** The objects that a deletion is about, in the request's version. */
  #doomedBy(request: ObjectRequest): Stored[] {
    const { type, name = '', operation } = request;
    const namespace = type.scope === 'Cluster' ? undefined : request.namespace;
    if (operation?.name === 'deleteAll')
      return this.#cluster.list({ ...operation, type, namespace }) as Stored[];
    if (!this.#cluster.stored(type, { namespace, name })) return [];
    return [this.#cluster.answer({ ...request, verb: 'get' }).object as Stored];
  }

  async #gateFor(request: ObjectRequest): Promise<WriteGate> {
    const sent = this.#tryUpTo(request, { mutate: stop, validate: stop });
    const mutated = await this.#call('mutate', request, sent.object, sent.old);
    const mutate = (): Stored | undefined => (isEqual(mutated, sent.object) ? undefined : mutated);
    const complete = this.#tryUpTo(request, { mutate, validate: stop });
    await this.#call('validate', request, complete.object, complete.old);
    return { mutate, validate: () => complete.object };
  }

  #tryUpTo(request: ObjectRequest, gate: WriteGate): Reached {
    try {
      this.#cluster.answer({ ...request, gate });
    } catch (error) {
      if (error instanceof Reached) return error;
      throw error;
    }
    throw new Error(`The in-memory cluster cannot call webhooks for ${qualifiedName(request.type)}.`);
  }

  #hooksFor({ type, subresource }: ObjectRequest): Hook[] {
    const { hooks, conversionChecks } = this.settings.webhooks;
    return [...hooks, ...conversionChecks].filter(
      ({ admission }) =>
        qualifiedName(admission.kind) === qualifiedName(type) &&
        (subresource === admission.subresource || (subresource === 'status' && admission.coversStatus)),
    );
  }

  /** Runs one phase's hooks in turn, each in its own version of the kind. Resolves to what they made of the object. */
  async #call(
    phase: Phase,
    request: ObjectRequest,
    sent: Stored | undefined,
    old: Stored | undefined,
  ): Promise<Stored | undefined> {
    const operation: AdmissionOperation = !sent ? 'DELETE' : old ? 'UPDATE' : 'CREATE';
    let object = sent;
    for (const hook of this.#hooksFor(request)) {
      if (hook.phase !== phase || !hook.operations.includes(operation)) continue;
      // A Scale or an Eviction has one version, whatever that of its object.
      const isSentAsItIs =
        reviewedKindOf(hook.admission) !== hook.admission.kind ||
        (operation === 'UPDATE' && unconvertedVersionOf(hook) === request.type.version);
      const kind = isSentAsItIs ? request.type : hook.admission.kind;
      const inOwnVersion = (each: Stored | undefined): Stored | undefined =>
        each && clone(this.#cluster.convert(each, request.type, kind));
      const { name, namespace } = ((object ?? old) as Stored).metadata;
      const review: AdmissionRequest = {
        uid: '',
        operation,
        name,
        namespace,
        userInfo: USER,
        dryRun: request.dryRun ?? false,
        object: inOwnVersion(object),
        oldObject: inOwnVersion(old),
      };
      const changed = (await this.#verdictOf(hook, request, review))?.object;
      if (changed && !isEqual(changed, review.object))
        object = this.#cluster.convert(changed as Stored, kind, request.type);
    }
    return object;
  }

  /** Undefined if the hook is not called, or fails and is ignored. A refusal is thrown, in the server's words. */
  async #verdictOf(
    hook: Hook,
    request: ObjectRequest,
    review: AdmissionRequest,
  ): Promise<Verdict | undefined> {
    const { webhooks, scope = {}, reads, onWarning } = this.settings;
    const labelsOf = (name: string): Stored['metadata']['labels'] =>
      this.#cluster.stored(Namespace, { name })?.metadata.labels;
    let verdict: Verdict;
    try {
      if (!isSelected(hook.admission, review, scope, labelsOf)) return undefined;
      verdict = await webhooks.admit(hook, review, reads);
    } catch (error) {
      if (hook.admission.failurePolicy === 'Ignore' && !(error instanceof UnknownConditionError))
        return undefined;
      const message = `Internal error occurred: failed calling webhook "${hook.name}": ${messageOf(error)}`;
      throw new ApiError(request, { code: 500, reason: 'InternalError', message });
    }
    for (const warning of verdict.warnings) onWarning?.(warning);
    if (verdict.denials.length === 0) return verdict;
    const status = statusOfDenials(hook, review, verdict.denials);
    const message = `admission webhook "${hook.name}" denied the request: ${status.message}`;
    throw new ApiError(request, { ...status, message });
  }
}
