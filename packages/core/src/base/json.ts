export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A field's own value. Map keys are users' text, and may be called `constructor` or `__proto__`. */
export function getField(object: JsonObject, key: string): unknown {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

export function setField(object: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/**
 * A deep copy, as the wire would carry it: `undefined` fields go, and a Date becomes its text. Several
 * times quicker than `structuredClone`, which matters because every read of the cache makes one.
 */
export function clone<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(clone) as T;
  const source = value as JsonObject;
  if (typeof source.toJSON === 'function') return (source.toJSON as () => T)();
  const copy: JsonObject = {};
  for (const key in source) {
    // V8 makes this very check free inside a for-in loop, and not `Object.hasOwn`.
    const field = Object.prototype.hasOwnProperty.call(source, key) ? source[key] : undefined;
    if (field !== undefined) setField(copy, key, typeof field === 'object' ? clone(field) : field);
  }
  return copy as T;
}

/** Deep equality of JSON, whatever the order of keys. A field that is `undefined` counts as absent. */
export function isEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => isEqual(item, b[index]));
  }
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  return (
    Object.keys(a).every((key) => isEqual(a[key], getField(b, key))) &&
    Object.keys(b).every((key) => b[key] === undefined || Object.hasOwn(a, key))
  );
}

/** The result of a JSON merge patch (RFC 7386). It shares what is unchanged with its arguments. */
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isJsonObject(patch)) return patch;
  const base = isJsonObject(target) ? target : {};
  const result: JsonObject = {};
  for (const key of new Set([...Object.keys(base), ...Object.keys(patch)])) {
    const change = getField(patch, key);
    const value = getField(base, key);
    if (change !== null) setField(result, key, change === undefined ? value : applyMergePatch(value, change));
  }
  return result;
}

/** The smallest JSON merge patch that turns `from` into `to`. */
export function mergePatchBetween(from: JsonObject, to: JsonObject): JsonObject {
  const patch: JsonObject = {};
  for (const key of new Set([...Object.keys(from), ...Object.keys(to)])) {
    const before = getField(from, key);
    const after = getField(to, key);
    if (isEqual(before, after)) continue;
    setField(
      patch,
      key,
      isJsonObject(before) && isJsonObject(after) ? mergePatchBetween(before, after) : (after ?? null),
    );
  }
  return patch;
}
