import { LRUCache } from 'lru-cache';

/** The value under `key`, made and stored if there is none. */
export function ensure<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: NoInfer<V>): unknown },
  key: K,
  make: () => V,
): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

/** A map that forgets what was least recently used. */
export interface BoundedMap<K, V> extends Iterable<[K, V]> {
  readonly size: number;
  get(key: K): V | undefined;
  has(key: K): boolean;
  set(key: K, value: V): unknown;
  delete(key: K): boolean;
  clear(): void;
}

/** Its limit is a size, since `max` would allocate it all at once. */
export function boundedMap<K extends object | string, V extends object | string | number | boolean>(
  limit: number,
): BoundedMap<K, V> {
  return new LRUCache<K, V>({ maxSize: limit, sizeCalculation: () => 1 });
}
