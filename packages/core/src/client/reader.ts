import { isNotFound } from '../api/api-error.ts';
import { isSelective } from '../api/cached.ts';
import type { Cluster } from '../api/cluster.ts';
import { currentVersion, listPages } from '../api/listing.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import { isSameType, type Resource } from '../api/resource.ts';
import { clone } from '../base/json.ts';
import type { Logger } from '../base/logger.ts';
import type { Cache } from '../cache/cache.ts';
import { cacheFor } from '../cache/caches.ts';
import { ingester, type Ingest } from '../cache/ingest.ts';
import type { WatchedNamespaces } from '../cache/namespaces.ts';
import { canSearch, searchCache, searchOf, type Query, type Search } from '../cache/query.ts';
import type { Caller, CallerGroup } from './caller.ts';

/** An object as a write finds it. A cached one is the cache's own, and must not be changed. */
export interface Observation {
  /** `undefined` if there is none, and `null` if it is not known, as when RBAC allows the write but no read. */
  readonly object: KubeObject | undefined | null;
  /** Absent when the server itself was asked. */
  readonly cache?: Cache;
}

/** Checks a query, and finds its index among the kinds that the group watches. */
export function searchFor(group: CallerGroup, kind: Resource, query: Query, logger: Logger): Search {
  return searchOf(
    query,
    [kind, ...(query.index ? group.kinds.filter((watched) => isSameType(watched, kind)) : [])],
    logger,
  );
}

function both(a: string | undefined, b: string | undefined): string | undefined {
  return a && b ? `${a},${b}` : (a ?? b);
}

/** Whether the cache leaves out objects that a reader of `kind` asks about. */
function isNarrower(cache: Cache, kind: Resource): boolean {
  return cache.isSelective && !isSelective(kind.cache);
}

/** A narrower cache will do for its own indexes, and for a query with its own selectors. */
function cacheToSearch(caches: readonly Cache[], kind: Resource, search: Search): Cache | undefined {
  const cache = cacheFor(caches, kind);
  if (!cache || !isNarrower(cache, kind) || search.index) return cache;
  const isWithin = (['labelSelector', 'fieldSelector'] as const).every((name) =>
    [undefined, search[name]?.text].includes(cache.kind.cache?.[name]),
  );
  return isWithin ? cache : undefined;
}

/** Reads from a caller's cache where that is sound, and from the server otherwise. */
export class Reader {
  readonly #cluster: Cluster;
  readonly #namespaces: WatchedNamespaces;
  readonly #logger: Logger;

  constructor(cluster: Cluster, namespaces: WatchedNamespaces, logger: Logger) {
    this.#cluster = cluster;
    this.#namespaces = namespaces;
    this.#logger = logger;
  }

  /** The whole object from the server, `managedFields` included. */
  async live(
    caller: Pick<Caller, 'signal'>,
    type: Resource,
    { namespace, name }: Ref,
  ): Promise<KubeObject | undefined> {
    try {
      return (await this.#cluster.request({ verb: 'get', type, namespace, name, signal: caller.signal }))
        .object;
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  /** A copy of the object, in the form that `kind` is cached in. */
  async get(caller: Caller, kind: Resource, ref: Ref, live = false): Promise<KubeObject | undefined> {
    const cache = cacheFor(caller.group.caches, kind);
    if (!live && cache && this.trusts(caller, cache, ref.namespace)) {
      const found = cache.get(ref);
      // The server's answer to a kind with the wrong scope names the mistake.
      const mayLack = isNarrower(cache, kind) || cache.kind.scope !== kind.scope || cache.hasWrongScope;
      if (found ?? !mayLack) return clone(found);
    }
    if (cache) await this.#dateUnconfirmedWrites(caller, cache);
    const object = await this.live(caller, kind, ref);
    // A read that only stands in for the cache answers as the cache would.
    if (object && !live && kind.cache && cache?.selects(object) === false) return undefined;
    return object && this.#ingestFor(kind)(object);
  }

  /** What a cache that the caller can trust knows of the whole object: that it is so, or that there is none. */
  cached(caller: Caller, kind: Resource, ref: Ref): Observation | undefined {
    let absence: Observation | undefined;
    for (const cache of caller.group.caches) {
      if (!isSameType(cache.kind, kind) || !this.trusts(caller, cache, ref.namespace)) continue;
      const object = cache.get(ref);
      if (object && !cache.isTrimmed) return { object, cache };
      if (!object && !cache.isSelective) absence = { object, cache };
    }
    return absence;
  }

  /** As `live`, for a caller that would have used its cache if it could. */
  async inPlaceOfCache(caller: Caller, kind: Resource, ref: Ref): Promise<KubeObject | undefined> {
    for (const cache of caller.group.caches)
      if (isSameType(cache.kind, kind)) await this.#dateUnconfirmedWrites(caller, cache);
    return this.live(caller, kind, ref);
  }

  async list(caller: Caller, kind: Resource, search: Search, live = false): Promise<KubeObject[]> {
    const cache = live ? undefined : cacheToSearch(caller.group.caches, kind, search);
    const knowsFields = cache !== undefined && canSearch(cache, search);
    if (knowsFields && this.trusts(caller, cache, search.namespace)) return searchCache(cache, search);
    if (cache) await this.#dateUnconfirmedWrites(caller, cache);

    const { labelSelector, fieldSelector, metadataOnly, listWatch } = (cache?.kind ?? kind).cache ?? {};
    // A cache selects by more fields than the server does, and a list in its place must too.
    const ownSelector = knowsFields && !metadataOnly ? search.fieldSelector : undefined;
    const selectors = {
      labelSelector: both(labelSelector, search.labelSelector?.text),
      fieldSelector: both(fieldSelector, ownSelector ? undefined : search.fieldSelector?.text),
    };
    const ingest = this.#ingestFor(kind);
    const found: KubeObject[] = [];
    const keep = (raw: KubeObject): void => {
      if (ownSelector?.matches(raw) === false) return;
      const object = ingest(raw);
      if (search.index?.indexer(object).includes(search.index.value) !== false) found.push(object);
    };
    for (const namespace of search.namespace ? [search.namespace] : await this.#namespacesOf(kind)) {
      if (!search.namespace && cache?.isLeftOut(cache.reflectorFor(namespace))) continue;
      const request = { type: kind, namespace, metadataOnly, signal: caller.signal, ...selectors };
      const foundBefore = found.length;
      await listPages(listWatch ?? this.#cluster, request, keep, () => found.splice(foundBefore));
    }
    return found;
  }

  /** Whether the cache has synced, covers the namespace, and holds all of this caller's writes. */
  trusts({ group, key }: Caller, cache: Cache, namespace: string | undefined): boolean {
    const stores = cache.storesFor(namespace);
    return stores !== undefined && stores.every((store) => !group.unconfirmedWrites.missingFrom(store, key));
  }

  /** Learns the version that the watch must reach before the caller can trust it again. */
  async #dateUnconfirmedWrites({ group, key, signal }: Caller, cache: Cache): Promise<void> {
    const source = cache.kind.cache?.listWatch ?? this.#cluster;
    if (!group.unconfirmedWrites.has(key)) return;
    for (const { store, scope } of cache.reflectors) {
      const write = group.unconfirmedWrites.missingFrom(store, key);
      if (!write) continue;
      write.version ??= await currentVersion(source, { ...scope, signal }).catch((error: unknown) => {
        // A kind that is gone has taken the write with it, and every version is past this one.
        if (isNotFound(error)) return '0';
        throw error;
      });
    }
  }

  async #namespacesOf(kind: Resource): Promise<readonly (string | undefined)[]> {
    if (this.#namespaces.isDynamic) await this.#namespaces.sync();
    return this.#namespaces.of(kind);
  }

  #ingestFor(kind: Resource): Ingest {
    return ingester(kind.cache, () => [], this.#logger);
  }
}
