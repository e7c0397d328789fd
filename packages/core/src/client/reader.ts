import { isNotFound } from '../api/api-error.ts';
import type { Cluster } from '../api/cluster.ts';
import { namespacesOf, type Cache } from '../cache/cache.ts';
import { cacheFor } from '../cache/caches.ts';
import { ingester, type Ingest } from '../cache/ingest.ts';
import { currentVersion, listPages } from '../cache/listing.ts';
import { searchOf, searchStores, type Query, type Search } from '../cache/query.ts';
import { clone } from '../base/json.ts';
import { isSelective } from '../api/cached.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import { isSameType, type Resource } from '../api/resource.ts';
import type { Logger } from '../base/logger.ts';
import type { Caller, CallerGroup } from './caller.ts';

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
  readonly #namespaces: readonly string[];
  readonly #logger: Logger;

  constructor(cluster: Cluster, namespaces: readonly string[], logger: Logger) {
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
      if (found ?? !isNarrower(cache, kind)) return clone(found);
    }
    if (cache) await this.#dateDoubts(caller, cache);
    const object = await this.live(caller, kind, ref);
    // A read that only stands in for the cache answers as the cache would.
    if (object && !live && kind.cache && cache?.selects(object) === false) return undefined;
    return object && this.#ingestFor(kind)(object);
  }

  /** The whole object, if a cache that the caller can trust has it. It is the cache's own, and must not be changed. */
  cached(caller: Caller, kind: Resource, ref: Ref): KubeObject | undefined {
    return this.#trustedCaches(caller, kind, ref)
      .find((cache) => !cache.isTrimmed && cache.get(ref))
      ?.get(ref);
  }

  /** As `cached`, but asks the server where no cache knows. With `confirmAbsence`, also about an object that a cache lacks. */
  async current(
    caller: Caller,
    kind: Resource,
    ref: Ref,
    confirmAbsence: boolean,
  ): Promise<KubeObject | undefined> {
    const object = this.cached(caller, kind, ref);
    if (object) return object;
    const isAbsent =
      !confirmAbsence &&
      this.#trustedCaches(caller, kind, ref).some((cache) => !cache.isSelective && !cache.get(ref));
    if (isAbsent) return undefined;
    for (const cache of caller.group.caches)
      if (isSameType(cache.kind, kind)) await this.#dateDoubts(caller, cache);
    return this.live(caller, kind, ref);
  }

  async list(caller: Caller, kind: Resource, search: Search): Promise<KubeObject[]> {
    const cache = cacheToSearch(caller.group.caches, kind, search);
    if (cache && this.trusts(caller, cache, search.namespace))
      return searchStores(cache.storesFor(search.namespace), search);
    if (cache) await this.#dateDoubts(caller, cache);

    const { labelSelector, fieldSelector, metadataOnly, listWatch } = (cache?.kind ?? kind).cache ?? {};
    const ingest = this.#ingestFor(kind);
    const found: KubeObject[] = [];
    const keep = (raw: KubeObject): void => {
      // The server selects by only a few fields, and a watched kind can be queried by any.
      if (cache && search.fieldSelector?.matches(raw) === false) return;
      const object = ingest(raw);
      if (search.index?.indexer(object).includes(search.index.value) !== false) found.push(object);
    };
    for (const namespace of search.namespace ? [search.namespace] : namespacesOf(kind, this.#namespaces)) {
      const selectors = {
        labelSelector: both(labelSelector, search.labelSelector?.text),
        fieldSelector: both(fieldSelector, cache ? undefined : search.fieldSelector?.text),
      };
      await listPages(
        listWatch ?? this.#cluster,
        { type: kind, namespace, metadataOnly, signal: caller.signal, ...selectors },
        keep,
      );
    }
    return found;
  }

  /** Whether the cache has synced, covers the namespace, and holds all of this caller's writes. */
  trusts({ group, key }: Caller, cache: Cache, namespace: string | undefined): boolean {
    const stores = cache.storesFor(namespace);
    return stores.length > 0 && stores.every((store) => !group.doubts.about(key, store));
  }

  #trustedCaches(caller: Caller, kind: Resource, { namespace }: Ref): Cache[] {
    return caller.group.caches.filter(
      (cache) => isSameType(cache.kind, kind) && this.trusts(caller, cache, namespace),
    );
  }

  /** Learns the version that the watch must reach before the caller can trust it again. */
  async #dateDoubts({ group, key, signal }: Caller, cache: Cache): Promise<void> {
    for (const { store, scope } of cache.reflectors) {
      const doubt = group.doubts.about(key, store);
      if (doubt)
        doubt.version ??= await currentVersion(cache.kind.cache?.listWatch ?? this.#cluster, {
          ...scope,
          signal,
        });
    }
  }

  #ingestFor(kind: Resource): Ingest {
    return ingester(kind.cache, () => false, this.#logger);
  }
}
