import { isSameType, type Resource, type ResourceType } from '../api/resource.ts';
import { Cache, type CacheEnvironment } from './cache.ts';
import type { Reflector } from './reflector.ts';

/** A manager's caches: one for each kind and scope, whoever asks for it. */
export class Caches {
  readonly all: Cache[] = [];
  readonly #environment: CacheEnvironment;

  constructor(environment: CacheEnvironment) {
    this.#environment = environment;
  }

  get reflectors(): Reflector[] {
    return this.all.flatMap((cache) => cache.reflectors);
  }

  obtain(kind: Resource): Cache {
    let cache = this.all.find((candidate) => candidate.serves(kind));
    if (!cache) this.all.push((cache = new Cache(kind, this.#environment)));
    return cache;
  }

  ofType(type: ResourceType): Cache[] {
    return this.all.filter((cache) => isSameType(cache.kind, type));
  }
}

/**
 * The cache for reads of `kind`. For a plain kind that may be one that selectors narrow, which has only some of
 * the answers. It is never a trimmed one, whose objects are not what the reader's types promise.
 */
export function cacheFor(caches: readonly Cache[], kind: Resource): Cache | undefined {
  return (
    caches.find((cache) => cache.kind === kind) ??
    caches.find((cache) => cache.serves(kind)) ??
    (kind.cache ? undefined : caches.find((cache) => !cache.isTrimmed && isSameType(cache.kind, kind)))
  );
}
