import { getField, isEqual, isJsonObject, type JsonObject } from '../base/json.ts';

/** One step of a JSON patch (RFC 6902). */
export type PatchStep =
  | { readonly op: 'add' | 'replace'; readonly path: string; readonly value: unknown }
  | { readonly op: 'remove'; readonly path: string };

const below = (path: string, key: string): string =>
  `${path}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;

/** The JSON patch that turns one JSON value into another. It takes time in proportion to their size. */
export function jsonPatchBetween(from: unknown, to: unknown): PatchStep[] {
  const steps: PatchStep[] = [];
  compare(from, to, '', steps);
  return steps;
}

function compare(from: unknown, to: unknown, path: string, steps: PatchStep[]): void {
  if (Array.isArray(from) && Array.isArray(to)) compareLists(from, to, path, steps);
  else if (isJsonObject(from) && isJsonObject(to)) compareMaps(from, to, path, steps);
  else if (from !== to) steps.push({ op: 'replace', path, value: to });
}

function compareMaps(from: JsonObject, to: JsonObject, path: string, steps: PatchStep[]): void {
  for (const key of Object.keys(from)) {
    const value = getField(to, key);
    if (value === undefined) steps.push({ op: 'remove', path: below(path, key) });
    else if (!isEqual(from[key], value)) compare(from[key], value, below(path, key), steps);
  }
  for (const key of Object.keys(to)) {
    if (!Object.hasOwn(from, key) && to[key] !== undefined)
      steps.push({ op: 'add', path: below(path, key), value: to[key] });
  }
}

/** A common tail is left alone, so that adding or removing an item does not rewrite those after it. */
function compareLists(from: unknown[], to: unknown[], path: string, steps: PatchStep[]): void {
  let [fromEnd, toEnd] = [from.length, to.length];
  while (fromEnd > 0 && toEnd > 0 && isEqual(from[fromEnd - 1], to[toEnd - 1])) {
    fromEnd--;
    toEnd--;
  }
  const shared = Math.min(fromEnd, toEnd);
  for (let at = 0; at < shared; at++) compare(from[at], to[at] ?? null, `${path}/${at}`, steps);
  for (let at = fromEnd - 1; at >= shared; at--) steps.push({ op: 'remove', path: `${path}/${at}` });
  for (let at = shared; at < toEnd; at++)
    steps.push({ op: 'add', path: `${path}/${at}`, value: to[at] ?? null });
}
