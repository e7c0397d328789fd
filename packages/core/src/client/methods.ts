import { isNotFound } from '../api/api-error.ts';
import { isTrimmed } from '../api/cached.ts';
import type { ExecOptions, ExecResult, LogOptions } from '../api/cluster.ts';
import { isTooDeep, tooDeepMessage } from '../api/nesting.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import { apiVersionOf, isReview, isSameType, type Resource } from '../api/resource.ts';
import { typedWhenReady, untrimmed } from '../api/validation.ts';
import { clone, isEqual, isJsonObject, applyMergePatch, type JsonObject } from '../base/json.ts';
import { refuseUnknown, unknownOptions, warningsOf } from '../base/spelling.ts';
import type { Query, Search } from '../cache/query.ts';
import { Apply, type ApplySettings } from './apply.ts';
import { bodyOf, checkJson, manifestOf, resolveRef, type Manifest } from './body.ts';
import type { Caller } from './caller.ts';
import type {
  ApplyOptions,
  DeleteOptions,
  DeleteQuery,
  EvictionOutcome,
  JsonPatch,
  PatchType,
  SubresourceOptions,
  WriteOptions,
} from './client.ts';
import type { Connection } from './connection.ts';
import { deleteAll } from './delete-all.ts';
import { asksForDryRun, dryRunOf } from './dry-run.ts';
import { metadataWrittenBy, patchTypeOf } from './patch-types.ts';
import { exec, logs, POD } from './pod-streams.ts';
import { searchFor } from './reader.ts';
import { statusOf, type AnyStatusMutator } from './status/mutator.ts';
import { evict, scale, subresource } from './subresources.ts';
import type { ReadTarget } from './tracking/tracked-read.ts';
import { create, patch, remove, typedPatch, update } from './write-verbs.ts';

/** What a pass over an object adds to each call: that object's namespace and name, and its ownership of children. */
export interface CallDefaults {
  /** The options that `apply` and `create` take beyond a client's. */
  readonly extraOptions: readonly string[];
  ref(kind: Resource, ref: Ref): Ref;
  manifest(kind: Resource, body: object, options: object): Manifest;
  applySettings(kind: Resource, manifest: Manifest, options: ApplyOptions): ApplySettings;
  /** Sees each body and patch before it is sent, and may refuse it. */
  checkBody?(body: JsonObject): void;
  afterWrite?(kind: Resource, stored: KubeObject, wasGenerated: boolean): void;
  /** Whose children `{ owned: true }` means in a deletion. */
  ownerUid(): string;
}

interface ReadOptions {
  readonly live?: boolean;
  readonly track?: boolean;
}

/** `ObjectClient` with its types erased, for one caller. `ctx` and `manager.client` hand out these methods. */
export class ClientMethods {
  readonly #connection: Connection;
  readonly #caller: Caller;
  readonly #defaults: CallDefaults | undefined;

  constructor(connection: Connection, caller: Caller, defaults?: CallDefaults) {
    this.#connection = connection;
    this.#caller = caller;
    this.#defaults = defaults;
  }

  async get(kind: Resource, given: Ref, options?: ReadOptions): Promise<KubeObject | undefined> {
    this.#checkCall('get', kind, options, ['live', 'track']);
    const { reader } = this.#connection;
    const ref = this.#ref(kind, given);
    const read = (isLive: boolean): Promise<KubeObject | undefined> =>
      reader.get(this.#caller, kind, ref, isLive || options?.live);
    const object = options?.track
      ? (await this.#tracked(kind, { ref }, async (isLive) => [(await read(isLive)) ?? []].flat()))[0]
      : await read(false);
    if (object && isTooDeep(object)) throw new Error(tooDeepMessage(object));
    return typedWhenReady(kind, object);
  }

  async list(kind: Resource, query: Query = {}, options?: ReadOptions): Promise<KubeObject[]> {
    this.#checkCall('list', kind, query, ['namespace', 'labelSelector', 'fieldSelector', 'index']);
    this.#checkCall('list', kind, options, ['track']);
    if ('track' in query)
      throw new TypeError(
        `list(${kind.kind}) takes track after the query: list(${kind.kind}, query, { track: true }).`,
      );
    return this.search(
      kind,
      searchFor(this.#caller.group, kind, query, this.#connection.runtime.logger),
      options?.track,
    );
  }

  async resolve(type: { readonly apiVersion: string; readonly kind: string }): Promise<Resource | undefined> {
    const { apiVersion, kind } = type as Partial<typeof type>;
    if (!apiVersion || !kind)
      throw new TypeError(
        "resolve needs an apiVersion and a kind, as in { apiVersion: 'apps/v1', kind: 'Deployment' }.",
      );
    const found = await this.#connection.discovery.resolve(apiVersion, kind);
    return found && { ...found };
  }

  /** An optional kind's own watch answers, so that a key which that watch has just woken gets the same news. */
  async serves(kind: Resource): Promise<boolean> {
    const cache = this.#caller.group.caches.find((each) => each.kind.optional && isSameType(each.kind, kind));
    const watches = cache?.reflectors.filter(({ hasListed }) => hasListed) ?? [];
    if (watches.length > 0) return watches.some(({ isMissing }) => !isMissing);
    return (await this.#connection.discovery.resolve(apiVersionOf(kind), kind.kind)) !== undefined;
  }

  async search(kind: Resource, search: Search, track = false): Promise<KubeObject[]> {
    const read = (isLive: boolean): Promise<KubeObject[]> =>
      this.#connection.reader.list(this.#caller, kind, search, isLive).catch((error: unknown) => {
        const isOptional = [kind, ...this.#caller.group.kinds].some(
          (each) => each.optional && isSameType(each, kind),
        );
        if (isOptional && isNotFound(error)) return [];
        throw error;
      });
    const found = await (track ? this.#tracked(kind, { search }, read) : read(false));
    // Each object is given its parsed spec in place.
    const parsing = found
      .map((object) => typedWhenReady(kind, object))
      .filter((each) => each instanceof Promise);
    if (parsing.length > 0) await Promise.all(parsing);
    return found;
  }

  async apply(kind: Resource, body: object, options: ApplyOptions = {}): Promise<KubeObject> {
    const known = ['fieldManager', 'force', ...(this.#defaults?.extraOptions ?? [])];
    const caller = this.#writerOf('apply', kind, options, known);
    const { fieldManager = caller.group.fieldManager, force } = options;
    if (!caller.isDryRun) this.#connection.fieldManagers.add(fieldManager);
    const manifest = this.#manifest(kind, body, options);
    const settings = this.#defaults?.applySettings(kind, manifest, options) ?? { fieldManager, force };
    const stored = await new Apply(this.#connection, caller, kind, manifest, settings).run();
    return this.#answer('apply', caller, kind, manifest, stored);
  }

  async create(kind: Resource, body: object, options: WriteOptions = {}): Promise<KubeObject> {
    const caller = this.#writerOf('create', kind, options, this.#defaults?.extraOptions);
    const manifest = this.#manifest(kind, body, options);
    const stored = await create(this.#connection, caller, kind, manifest);
    return this.#answer('create', caller, kind, manifest, stored);
  }

  async update(kind: Resource, object: Partial<KubeObject>, options?: WriteOptions): Promise<KubeObject> {
    const caller = this.#writerOf('update', kind, options);
    if (isTrimmed(kind.cache))
      throw new TypeError(`update(${kind.kind}) would erase what this cached kind leaves out. Use patch.`);
    if (!object.metadata?.resourceVersion)
      throw new TypeError(`update(${kind.kind}) needs an object that was read, with its resourceVersion.`);
    const ref = this.#ref(kind, object.metadata);
    // The object keeps the owners that it has.
    const body = this.#manifest(kind, object, { dryRun: caller.isDryRun, owned: false });
    return this.#answer(
      'update',
      caller,
      kind,
      body,
      await update(this.#connection, caller, kind, ref, body),
    );
  }

  async patch(
    kind: Resource,
    given: Ref,
    changes: object,
    options?: WriteOptions & { readonly type?: PatchType },
  ): Promise<KubeObject> {
    const caller = this.#writerOf('patch', kind, options, ['type']);
    const patchType = patchTypeOf(kind, changes, options?.type);
    const ref = this.#ref(kind, given);
    if (patchType === 'json') {
      checkJson(kind, changes);
      const steps = clone(changes) as JsonPatch;
      for (const part of metadataWrittenBy(steps)) this.#defaults?.checkBody?.(part);
      const stored = await typedPatch(this.#connection, caller, kind, ref, steps, patchType);
      return this.#answer('patch', caller, kind, {}, stored);
    }
    const body = bodyOf(kind, changes);
    this.#defaults?.checkBody?.(body);
    const stored = await (patchType
      ? typedPatch(this.#connection, caller, kind, ref, body, patchType)
      : patch(this.#connection, caller, kind, ref, body));
    return this.#answer('patch', caller, kind, body, stored);
  }

  async delete(
    kind: Resource,
    ref: Ref,
    options?: DeleteOptions & WriteOptions & { readonly owned?: boolean },
  ): Promise<boolean> {
    const caller = this.#writerOf('delete', kind, options, ['propagation', 'owned']);
    if (options?.owned && !this.#defaults)
      throw new TypeError(
        `delete(${kind.kind}) takes { owned: true } only in a pass over an object, which is the owner.`,
      );
    const ownerUid = options?.owned ? this.#defaults?.ownerUid() : undefined;
    return remove(this.#connection, caller, kind, this.#ref(kind, ref), {
      propagation: options?.propagation,
      ownerUid,
    });
  }

  async deleteAll(
    kind: Resource,
    query: DeleteQuery = {},
    options: DeleteOptions & WriteOptions = {},
  ): Promise<number> {
    refuseUnknown(`deleteAll(${kind.kind})`, options, ['propagation', 'dryRun']);
    const caller = this.#writerOf('deleteAll', kind, options, ['propagation']);
    return deleteAll(this.#connection, caller, kind, query, options);
  }

  async updateStatus(
    kind: Resource,
    given: Ref,
    mutator: AnyStatusMutator,
    options?: WriteOptions,
  ): Promise<void> {
    const caller = this.#writerOf('updateStatus', kind, options);
    const ref = this.#ref(kind, given);
    caller.assertCanWrite();
    await this.#connection.statuses.update(caller, kind, ref, [mutator]);
  }

  async scale(kind: Resource, ref: Ref, replicas: number, options?: WriteOptions): Promise<void> {
    const caller = this.#writerOf('scale', kind, options);
    return scale(this.#connection, caller, kind, this.#ref(kind, ref), replicas);
  }

  async evict(ref: Ref, options?: WriteOptions): Promise<EvictionOutcome> {
    return evict(this.#connection, this.#writerOf('evict', POD, options), this.#ref(POD, ref));
  }

  async logs(ref: Ref, options: LogOptions = {}): Promise<string> {
    refuseUnknown('logs', options, ['container', 'tailLines', 'sinceSeconds', 'previous', 'limitBytes']);
    return logs(this.#connection, this.#caller, this.#ref(POD, ref), options);
  }

  async exec(ref: Ref, command: readonly string[], options: ExecOptions = {}): Promise<ExecResult> {
    refuseUnknown('exec', options, ['container', 'stdin']);
    return exec(this.#connection, this.#caller, this.#ref(POD, ref), command, options);
  }

  async subresource(
    kind: Resource,
    ref: Ref,
    name: string,
    options: SubresourceOptions = {},
  ): Promise<unknown> {
    const caller = this.#writerOf('subresource', kind, options, ['method', 'body', 'type']);
    return subresource(this.#connection, caller, kind, this.#ref(kind, ref), name, options);
  }

  #tracked(
    kind: Resource,
    target: ReadTarget,
    read: (isLive: boolean) => Promise<KubeObject[]>,
  ): Promise<KubeObject[]> {
    const { group, key, signal, trackingPass: pass } = this.#caller;
    const { tracker, clusterName } = this.#connection;
    if (!pass || !group.dependencies)
      throw new TypeError(
        `A read of ${kind.kind} can be tracked only in reconcile or finalize, which have a key to wake.`,
      );
    return group.dependencies.track(
      { key, pass, signal, caches: group.caches, tracker, clusterName },
      kind,
      target,
      read,
    );
  }

  #ref(kind: Resource, ref: Ref): Ref {
    return this.#defaults?.ref(kind, ref) ?? resolveRef(kind, ref);
  }

  #manifest(kind: Resource, body: object, options: object): Manifest {
    const manifest = this.#defaults?.manifest(kind, body, options) ?? manifestOf(kind, body);
    this.#defaults?.checkBody?.(manifest);
    return manifest;
  }

  /** Warns of an option that is misspelt, in this call or in the kind's definition. */
  #checkCall(method: string, kind: Resource, options?: object, known: readonly string[] = []): void {
    for (const warning of warningsOf(kind)) this.#warn(warning);
    if (options)
      for (const warning of unknownOptions(`${method}(${kind.kind})`, options, known)) this.#warn(warning);
  }

  /** Checks a write's options, and gives the caller on whose behalf it is made. */
  #writerOf(
    method: string,
    kind: Resource,
    options: WriteOptions | undefined,
    known: readonly string[] = [],
  ): Caller {
    const isDryRun = asksForDryRun(method, options);
    this.#checkCall(method, kind, options, options && [...known, 'dryRun']);
    return isDryRun ? dryRunOf(this.#caller) : this.#caller;
  }

  #answer(
    method: string,
    caller: Caller,
    kind: Resource,
    sent: JsonObject,
    stored: KubeObject,
  ): KubeObject | Promise<KubeObject> {
    const status = statusOf(stored);
    if (
      isJsonObject(sent.status) &&
      !isReview(kind) &&
      !isEqual(applyMergePatch(status, sent.status), status)
    ) {
      this.#warn(
        `${method}(${kind.kind}) was given a status, which the server ignores there. Write it with updateStatus, or with setStatus for a pass's own object.`,
      );
    }
    if (!caller.isDryRun)
      this.#defaults?.afterWrite?.(
        kind,
        stored,
        method === 'create' && (sent as Manifest).metadata.name === undefined,
      );
    return typedWhenReady(untrimmed(kind), stored);
  }

  #warn(message: string): void {
    this.#connection.warnOnce(message, {
      controller: this.#caller.group.fieldManager,
      key: this.#caller.key,
    });
  }
}
