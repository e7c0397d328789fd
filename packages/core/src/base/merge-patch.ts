import { getField, isEqual, isJsonObject, setField, type JsonObject } from './json.ts';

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
