import { ApiError, invalidFieldsOf, isConflict } from '../api/api-error.ts';
import type { KubeObject, ManagedFieldsEntry, Ref } from '../api/object.ts';
import { isKubernetesGroup, type Resource } from '../api/resource.ts';
import { extended, isEqual } from '../base/json.ts';
import type { Manifest } from './body.ts';
import type { Caller } from './caller.ts';
import type { Connection } from './connection.ts';
import { hasFormerManager, mayNeedTakeover, takeOver, type Takeover } from './field-ownership.ts';
import { nullPaths, withoutFields, type Path } from './null-fields.ts';
import type { Observation } from './reader.ts';
import { compareApply, meets, type Comparison } from './skip-write.ts';
import { storedBy, type WriteRequest } from './writer.ts';

export interface ApplySettings {
  readonly fieldManager: string;
  readonly force?: boolean | undefined;
  readonly formerManagers?: readonly string[] | undefined;
  /**
   * For a child: sees the object that is there, and gives the body to send or refuses. The apply is then
   * sent on the condition that the object is still the one that was seen.
   */
  readonly claim?: ((existing: KubeObject) => Manifest | Promise<Manifest>) | undefined;
}

/** No object has this version. The server ignores it when it creates, so it means "only if there is none". */
const ABSENT = '1';
const MAX_ATTEMPTS = 5;

/** One server-side apply. */
export class Apply {
  readonly #connection: Connection;
  readonly #caller: Caller;
  readonly #type: Resource;
  readonly #body: Manifest;
  readonly #settings: ApplySettings;
  readonly #ref: Ref;
  readonly #nulls: readonly Path[];
  /** The nulls that are not sent. A custom resource may store a null, so it is offered those outside its metadata. */
  #withheld: readonly Path[];
  /** The version that the last request was conditional on, unless that condition was the caller's. */
  #assumedVersion: string | undefined;
  #comparison: Comparison | undefined;

  constructor(
    connection: Connection,
    caller: Caller,
    type: Resource,
    body: Manifest,
    settings: ApplySettings,
  ) {
    const { namespace, name } = body.metadata;
    if (name === undefined)
      throw new Error(`Cannot apply a ${type.kind} that has no name. For generateName, use create.`);
    this.#connection = connection;
    this.#caller = caller;
    this.#type = type;
    this.#body = body;
    this.#settings = settings;
    this.#ref = { namespace, name };
    this.#nulls = nullPaths(body);
    this.#withheld = this.#nulls.filter(([top]) => top === 'metadata' || isKubernetesGroup(type.group));
  }

  async run(): Promise<KubeObject> {
    const { writer, reader } = this.#connection;
    const [type, ref] = [this.#type, this.#ref];
    let observed = await this.#observeCallersVersion();
    for (let attempt = 1; ; attempt++) {
      try {
        const result = await writer.write(this.#caller, {
          type,
          ref,
          observed,
          build: (current) => this.#build(current),
        });
        const stored = storedBy({ verb: 'apply', type, ...ref }, result);
        if (result.wasStored) this.#comparison?.learnFrom(stored);
        return stored;
      } catch (error) {
        if (attempt === MAX_ATTEMPTS) throw error;
        const refusedNulls = this.#nullsRefusedBy(error);
        const mayBeStale = isConflict(error) && this.#assumedVersion !== undefined;
        if (refusedNulls.length === 0 && !mayBeStale) throw error;
        this.#withheld = [...this.#withheld, ...refusedNulls];
        observed = { object: await reader.live(this.#caller, type, ref) };
        const version = observed.object?.metadata.resourceVersion ?? ABSENT;
        if (mayBeStale && version === this.#assumedVersion) throw error;
      }
    }
  }

  /** A claim must be judged on the version that the caller names, and the cache may not have it yet. */
  async #observeCallersVersion(): Promise<Observation | undefined> {
    const { resourceVersion } = this.#body.metadata;
    if (!resourceVersion || !this.#settings.claim) return undefined;
    const { reader } = this.#connection;
    const cached = reader.cached(this.#caller, this.#type, this.#ref);
    if (!cached || cached.object?.metadata.resourceVersion === resourceVersion) return cached;
    return { object: await reader.live(this.#caller, this.#type, this.#ref) };
  }

  async #build(current: Observation['object']): Promise<WriteRequest | undefined> {
    const { fieldManager, force = true, formerManagers = [], claim } = this.#settings;
    const body = current && claim ? await claim(current) : this.#body;
    const nulls = this.#nulls;
    const comparison = (this.#comparison = compareApply(
      this.#connection.normalizations,
      fieldManager,
      body,
      nulls,
    ));
    let version = current === null ? undefined : (current?.metadata.resourceVersion ?? ABSENT);
    const isRefusedAnyway = current != null && !meets(current, body.metadata);
    const isConditional = claim !== undefined || nulls.length > 0;
    this.#assumedVersion = undefined;

    if (current && !isRefusedAnyway) {
      const takeover = {
        body,
        nulls,
        fieldManager,
        formerManagers,
        updateManager: this.#caller.group.fieldManager,
      };
      if (!hasFormerManager(current, takeover) && comparison.changesNothing(current)) return undefined;
      if (mayNeedTakeover(current, takeover)) version = await this.#takeOverFields(current, takeover, force);
    }
    const callersVersion = body.metadata.resourceVersion;
    this.#assumedVersion = isConditional && !callersVersion && !isRefusedAnyway ? version : undefined;
    // The takeover, which the caller's version has guarded, has made a new one.
    const resourceVersion =
      callersVersion && current && !isRefusedAnyway ? version : (callersVersion ?? this.#assumedVersion);
    const sent = withoutFields(body, this.#withheld);
    return {
      verb: 'apply',
      type: this.#type,
      ...this.#ref,
      body: resourceVersion ? { ...sent, metadata: extended(sent.metadata, { resourceVersion }) } : sent,
      fieldManager,
      force,
    };
  }

  /** Makes the fields that the apply must remove its own alone. Resolves to the object's version after that. */
  async #takeOverFields(current: KubeObject, takeover: Takeover, force: boolean): Promise<string> {
    const { reader, writer } = this.#connection;
    const { resourceVersion } = current.metadata;
    const whole = current.metadata.managedFields
      ? current
      : await reader.live(this.#caller, this.#type, this.#ref);
    if (!whole) return resourceVersion;
    const request = { verb: 'patch', type: this.#type, ...this.#ref } as const;
    const { entries, losers } = takeOver(whole, takeover);
    if (!force && losers.length > 0) {
      const message = `a field that it sets to null belongs to ${losers.join(' and ')}, and force is off`;
      throw new ApiError({ ...request, verb: 'apply' }, { code: 409, reason: 'Conflict', message });
    }
    const isListed = (entry: ManagedFieldsEntry): boolean => entries.some((other) => isEqual(entry, other));
    const before = whole.metadata.managedFields ?? [];
    if (before.length === entries.length && before.every(isListed)) return resourceVersion;
    this.#assumedVersion = resourceVersion;
    const body = { metadata: { resourceVersion, managedFields: entries } };
    return storedBy(request, await writer.send([this.#caller], { ...request, body })).metadata
      .resourceVersion;
  }

  /** The nulls that a custom resource's schema does not allow. The apply is sent again without them. */
  #nullsRefusedBy(error: unknown): Path[] {
    const fields = invalidFieldsOf(error).map((field) => field.replace(/\[([^\]]*)\]/g, '.$1'));
    return this.#nulls.filter((path) => !this.#withheld.includes(path) && fields.includes(path.join('.')));
  }
}
