import { isJsonObject, keyOf, type KubeObject } from '@kubeactor/core';
import type { Entry } from '../cluster/store.ts';
import { isEventKind } from '../env/wording.ts';

/** Objects by kind and key. Those whose names were generated from one prefix share an entry. */
export type EndState = ReadonlyMap<string, readonly unknown[]>;

interface Masks {
  /** The names that the server made up, with what to call each instead. */
  readonly generatedNames: ReadonlyMap<string, string>;
  readonly normalize: ((object: KubeObject) => unknown) | undefined;
}

const UID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)/g;
const NAME = /[a-z0-9](?:[-a-z0-9]*[a-z0-9])?/g;
export const BOOKKEEPING = new Set(['resourceVersion', 'generation', 'managedFields']);
const UNORDERED = new Set(['conditions', 'finalizers', 'ownerReferences']);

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
export function endStateOf(entries: readonly Entry[], masks: Masks, where = ''): EndState {
  const state = new Map<string, unknown[]>();
  for (const { type, object } of entries) {
    if (isEventKind(type)) continue;
    const compared = masks.normalize ? masks.normalize(structuredClone(object)) : object;
    if (compared === undefined) continue;
    const id = `${type.kind} ${maskText(keyOf(object.metadata), masks)}${where}`;
    state.set(id, sorted([...(state.get(id) ?? []), mask(compared, masks, object.metadata.generation)]));
  }
  return state;
}
