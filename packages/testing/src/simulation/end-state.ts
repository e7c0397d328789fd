import { getField, isEqual, isJsonObject, keyOf, type JsonObject, type KubeObject } from '@kubeactor/core';
import type { Change, Entry } from '../cluster/store.ts';
import { count, isEventKind } from '../env/wording.ts';

/** Objects by kind and key. Those whose names were generated from one prefix share an entry. */
export type EndState = ReadonlyMap<string, readonly unknown[]>;

export interface Masks {
  /** The names that the server made up, with what to call each instead. */
  readonly generatedNames: ReadonlyMap<string, string>;
  readonly normalize: ((object: KubeObject) => unknown) | undefined;
}

const UID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)/g;
const NAME = /[a-z0-9](?:[-a-z0-9]*[a-z0-9])?/g;
const BOOKKEEPING = new Set(['resourceVersion', 'generation', 'managedFields']);
const UNORDERED = new Set(['conditions', 'finalizers', 'ownerReferences']);
const MAX_VALUE_CHARS = 80;

const sortKey = (item: unknown): string => JSON.stringify(isJsonObject(item) ? (item.type ?? item) : item);
const sorted = (items: readonly unknown[]): unknown[] =>
  items.toSorted((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));

function maskText(text: string, { generatedNames }: Masks): string {
  const masked = text.replace(UID, '<uid>').replace(TIME, '<time>');
  if (generatedNames.size === 0) return masked;
  return generatedNames.get(masked) ?? masked.replace(NAME, (word) => generatedNames.get(word) ?? word);
}

function mask(value: unknown, masks: Masks, generation: number | undefined, field = ''): unknown {
  if (typeof value === 'string') return maskText(value, masks);
  if (field === 'observedGeneration') return value === generation ? '<current>' : '<stale>';
  if (Array.isArray(value)) {
    const items = value.map((item) => mask(item, masks, generation));
    return UNORDERED.has(field) ? sorted(items) : items;
  }
  if (!isJsonObject(value)) return value;
  const names = Object.keys(value).filter((name) => field !== 'metadata' || !BOOKKEEPING.has(name));
  return Object.fromEntries(
    names.sort().map((name) => [maskText(name, masks), mask(value[name], masks, generation, name)]),
  );
}

/** The cluster without what may rightly differ between two runs: UIDs, versions, times, generated names and Events. */
export function endStateOf(entries: readonly Entry[], masks: Masks): EndState {
  const state = new Map<string, unknown[]>();
  for (const { type, object } of entries) {
    if (isEventKind(type)) continue;
    const compared = masks.normalize ? masks.normalize(structuredClone(object)) : object;
    if (compared === undefined) continue;
    const id = `${type.kind} ${maskText(keyOf(object.metadata), masks)}`;
    state.set(id, sorted([...(state.get(id) ?? []), mask(compared, masks, object.metadata.generation)]));
  }
  return state;
}

function show(value: unknown): string {
  const text = value === undefined ? 'absent' : JSON.stringify(value);
  return text.length > MAX_VALUE_CHARS ? `${text.slice(0, MAX_VALUE_CHARS)}…` : text;
}

interface FieldDifference {
  readonly path: string;
  readonly from: string;
  readonly to: string;
}

/** The leaves in which two values differ. */
function fieldDifferences(from: unknown, to: unknown, path = ''): FieldDifference[] {
  if (isEqual(from, to)) return [];
  if (Array.isArray(from) && Array.isArray(to) && from.length === to.length) {
    return from.flatMap((item, at) => fieldDifferences(item, to[at], `${path}[${at}]`));
  }
  if (
    !isJsonObject(from ?? {}) ||
    !isJsonObject(to ?? {}) ||
    (!from && isEqual(to, {})) ||
    (!to && isEqual(from, {}))
  ) {
    return [{ path, from: show(from), to: show(to) }];
  }
  const [a, b] = [from ?? {}, to ?? {}] as [JsonObject, JsonObject];
  return Object.keys({ ...a, ...b }).flatMap((name) =>
    fieldDifferences(getField(a, name), getField(b, name), path ? `${path}.${name}` : name),
  );
}

function objectDifferences(id: string, expected: readonly unknown[], actual: readonly unknown[]): string[] {
  if (actual.length === 0) return [`${id} is missing`];
  if (expected.length === 0) return [`${id} should not exist`];
  if (actual.length !== expected.length)
    return [`${id}: ${count(actual.length, 'object')} instead of ${expected.length}`];
  return expected
    .flatMap((each, at) => fieldDifferences(each, actual[at]))
    .map(({ path, from, to }) =>
      id.startsWith('Secret ') ? `${id}: ${path} differs` : `${id}: ${path} is ${to} instead of ${from}`,
    );
}

/** One sentence for each way in which `actual` is not `expected`. */
export function differencesBetween(expected: EndState, actual: EndState): string[] {
  const ids = [...new Set([...expected.keys(), ...actual.keys()])].sort();
  return ids.flatMap((id) => objectDifferences(id, expected.get(id) ?? [], actual.get(id) ?? []));
}

/** One sentence for each thing that a write did. */
export function changedFields({ type, before, after }: Change): string[] {
  const id = `${type.kind} ${keyOf(((after ?? before) as KubeObject).metadata)}`;
  if (!before || !after) return [`${id} is ${after ? 'created' : 'deleted'}`];
  const sentences = fieldDifferences(before, after)
    .filter(({ path }) => !BOOKKEEPING.has(path.split(/[.[]/)[1] ?? '') || !path.startsWith('metadata.'))
    .map(({ path, from, to }) =>
      type.kind === 'Secret' ? `${id}: ${path} changes` : `${id}: ${path} goes from ${from} to ${to}`,
    );
  return sentences.length > 0 ? sentences : [`${id}: its fields change owner`];
}
