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

/** A map that forgets what was least recently used. Its limit is a size, since `max` would allocate it all at once. */
export function boundedMap<K extends object | string, V extends object | string | number | boolean>(
  limit: number,
): LRUCache<K, V> {
  return new LRUCache<K, V>({ maxSize: limit, sizeCalculation: () => 1 });
}
