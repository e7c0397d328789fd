import { isNotFound } from '../api/api-error.ts';
import { isTooDeep, tooDeepMessage } from '../api/nesting.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import { apiVersionOf, isReview, isSameType, type Resource } from '../api/resource.ts';
import { typedWhenReady, untrimmed } from '../api/validation.ts';
import { isEqual, isJsonObject, applyMergePatch, type JsonObject } from '../base/json.ts';
import { unknownOptions, warningsOf } from '../base/spelling.ts';
import type { Query, Search } from '../cache/query.ts';
import { Apply, type ApplySettings } from './apply.ts';
import { bodyOf, manifestOf, resolveRef, type Manifest } from './body.ts';
import type { Caller } from './caller.ts';
import type { ApplyOptions, DeleteOptions } from './client.ts';
import type { Connection } from './connection.ts';
import { searchFor } from './reader.ts';
import { statusOf, type AnyStatusMutator } from './status/mutator.ts';
import type { ReadTarget } from './tracking/tracked-read.ts';
import { create, patch, remove } from './write-verbs.ts';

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
    this.#checkCall('apply', kind, options, [
      'fieldManager',
      'force',
      ...(this.#defaults?.extraOptions ?? []),
    ]);
    const { fieldManager = this.#caller.group.fieldManager, force } = options;
    this.#connection.fieldManagers.add(fieldManager);
    const manifest = this.#manifest(kind, body, options);
    const settings = this.#defaults?.applySettings(kind, manifest, options) ?? { fieldManager, force };
    const stored = await new Apply(this.#connection, this.#caller, kind, manifest, settings).run();
    return this.#answer('apply', kind, manifest, stored);
  }

  async create(kind: Resource, body: object, options: object = {}): Promise<KubeObject> {
    this.#checkCall('create', kind, options, this.#defaults?.extraOptions ?? []);
    const manifest = this.#manifest(kind, body, options);
    return this.#answer(
      'create',
      kind,
      manifest,
      await create(this.#connection, this.#caller, kind, manifest),
    );
  }

  async patch(kind: Resource, ref: Ref, changes: object): Promise<KubeObject> {
    this.#checkCall('patch', kind);
    const body = bodyOf(kind, changes);
    this.#defaults?.checkBody?.(body);
    return this.#answer(
      'patch',
      kind,
      body,
      await patch(this.#connection, this.#caller, kind, this.#ref(kind, ref), body),
    );
  }

  async delete(
    kind: Resource,
    ref: Ref,
    options?: DeleteOptions & { readonly owned?: boolean },
  ): Promise<boolean> {
    this.#checkCall('delete', kind, options, ['propagation', 'owned']);
    if (options?.owned && !this.#defaults)
      throw new TypeError(
        `delete(${kind.kind}) takes { owned: true } only in a pass over an object, which is the owner.`,
      );
    const ownerUid = options?.owned ? this.#defaults?.ownerUid() : undefined;
    return remove(this.#connection, this.#caller, kind, this.#ref(kind, ref), {
      propagation: options?.propagation,
      ownerUid,
    });
  }

  async updateStatus(kind: Resource, given: Ref, mutator: AnyStatusMutator): Promise<void> {
    this.#checkCall('updateStatus', kind);
    const ref = this.#ref(kind, given);
    this.#caller.assertCanWrite();
    await this.#connection.statuses.update(this.#caller, kind, ref, [mutator]);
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

  #answer(
    method: string,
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

/** Runs one call of a method. A pass uses it to notice the calls that are not awaited. */
export type CallWrapper = <T>(method: string, call: Promise<T>) => Promise<T>;

/** The methods as a plain object, so that they can be destructured, spread and replaced. */
export function clientOf(
  methods: ClientMethods,
  wrap: CallWrapper = (_method, call) => call,
): Omit<ClientMethods, 'search'> {
  return {
    get: (kind, ref, options) => wrap('get', methods.get(kind, ref, options)),
    list: (kind, query, options) => wrap('list', methods.list(kind, query, options)),
    resolve: (type) => wrap('resolve', methods.resolve(type)),
    serves: (kind) => wrap('serves', methods.serves(kind)),
    apply: (kind, body, options) => wrap('apply', methods.apply(kind, body, options)),
    create: (kind, body, options) => wrap('create', methods.create(kind, body, options)),
    patch: (kind, ref, changes) => wrap('patch', methods.patch(kind, ref, changes)),
    delete: (kind, ref, options) => wrap('delete', methods.delete(kind, ref, options)),
    updateStatus: (kind, ref, mutator) => wrap('updateStatus', methods.updateStatus(kind, ref, mutator)),
  };
}
