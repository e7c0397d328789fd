import { clone, getField, isEqual, isJsonObject, setField, type JsonObject } from '../base/json.ts';

// A handler edits the schema's output, which has defaults that the request lacks, and lacks the fields that the
// schema does not know. So its edits are found by comparison, and are then made to the request's own object.

/** From each list item that a handler was given, to its place in its list. */
type Places = WeakMap<object, number>;

function notePlaces(value: unknown, places: Places): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [at, child] of (Object.values(value) as unknown[]).entries()) {
    if (Array.isArray(value) && isJsonObject(child)) places.set(child, at);
    notePlaces(child, places);
  }
}

interface Rules {
  readonly places: Places;
  /** Whether an edit inside a map that is there only by default writes the whole of that map. */
  readonly writesDefaults: boolean;
}

/** Call it before `view` is edited. The function that it returns gives `sent` with the same edits. */
export function editCarrier(
  sent: unknown,
  view: unknown,
): (edited: unknown, writesDefaults: boolean) => unknown {
  const before = clone(view);
  const places: Places = new WeakMap();
  notePlaces(view, places);
  return (edited, writesDefaults) => carry(sent, before, edited, { places, writesDefaults });
}

function carry(sent: unknown, before: unknown, edited: unknown, rules: Rules): unknown {
  const after = clone(edited);
  if (isEqual(before, after)) return sent;
  if (
    Array.isArray(sent) &&
    Array.isArray(before) &&
    Array.isArray(edited) &&
    sent.length === before.length
  ) {
    return originsOf(before, edited, rules.places).map((origin, at) =>
      origin === undefined
        ? (after as unknown[])[at]
        : carry(sent[origin], before[origin], edited[at], rules),
    );
  }
  if (sent === undefined && isJsonObject(before) && !rules.writesDefaults)
    return carry({}, before, edited, rules);
  if (!isJsonObject(sent) || !isJsonObject(before) || !isJsonObject(after)) return after;
  const result: JsonObject = {};
  for (const key of new Set([...Object.keys(sent), ...Object.keys(after)])) {
    const value = carry(
      getField(sent, key),
      getField(before, key),
      getField(edited as JsonObject, key),
      rules,
    );
    if (value !== undefined) setField(result, key, value);
  }
  return result;
}

/** `sparse`, but `whole` in each place where the schema, which made `parsed` of it, does not give what is `wanted`. */
export function sparseWhereEnough(
  sparse: unknown,
  whole: unknown,
  parsed: unknown,
  wanted: unknown,
): unknown {
  if (isEqual(sparse, whole) || isEqual(parsed, wanted)) return sparse;
  const all = [sparse, whole, parsed, wanted];
  if (!all.every((each) => typeof each === 'object' && each !== null)) return whole;
  const at = (key: string): unknown => {
    const [a, b, c, d] = all.map((each) => getField(each as JsonObject, key));
    return sparseWhereEnough(a, b, c, d);
  };
  if (Array.isArray(whole)) return Object.keys(whole).map(at);
  return clone(Object.fromEntries(Object.keys(whole as JsonObject).map((key) => [key, at(key)])));
}

const nameOf = (item: unknown): unknown => (isJsonObject(item) ? item.name : undefined);

/** For each edited item, the place of the item that it was made from, if any. */
function originsOf(before: unknown[], edited: unknown[], places: Places): (number | undefined)[] {
  const origins = Array.from(edited, (): number | undefined => undefined);
  const free = new Set(before.keys());
  const matchBy = (find: (item: unknown, at: number) => number | undefined): void => {
    for (const [at, item] of edited.entries()) {
      const origin = origins[at] === undefined ? find(item, at) : undefined;
      if (origin !== undefined && free.delete(origin)) origins[at] = origin;
    }
  };
  const firstFree = (isMatch: (item: unknown) => boolean): number | undefined => {
    for (const at of free) if (isMatch(before[at])) return at;
    return undefined;
  };
  matchBy((item) => (isJsonObject(item) ? places.get(item) : undefined));
  // The rest are copies or new. A copy is known by its value, then by its name, and last by its place.
  matchBy((item) => firstFree((each) => isEqual(each, item)));
  matchBy((item) =>
    nameOf(item) === undefined ? undefined : firstFree((each) => nameOf(each) === nameOf(item)),
  );
  if (free.size === origins.filter((origin) => origin === undefined).length)
    matchBy(() => firstFree(() => true));
  return origins;
}
