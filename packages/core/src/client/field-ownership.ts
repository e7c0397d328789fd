import type { KubeObject, ManagedFieldsEntry } from '../api/object.ts';
import { isEqual, type JsonObject } from '../base/json.ts';
import { managedFieldsOf, type EntriesToKeep } from '../cache/ingest.ts';
import { childrenOf, fieldsOf, follow, itemTest, mapChildren, union, type FieldSet } from './field-set.ts';
import { isRemovable, valuesAtNulls, type Path } from './null-fields.ts';

// The server removes a field only when its last owner stops applying it. So before an apply that must remove
// a field which someone else owns too, the object's `managedFields` are changed to make the field ours alone.

type Entries = readonly ManagedFieldsEntry[];

/** The field managers whose entries the caches keep. */
export class FieldManagers {
  readonly #ours = new Set<string>();
  readonly #former = new Set<string>();

  /** A name stands also for those that begin with it and a slash, which are its keys'. */
  add(name: string, formerManagers: readonly string[] = []): void {
    this.#ours.add(name);
    for (const former of formerManagers) this.#former.add(former);
  }

  /** Our creates and patches matter only beside an apply of ours, so most objects keep no entry for them. */
  readonly entriesToKeep: EntriesToKeep = (entries) => {
    const isOurs = ({ manager = '', subresource }: ManagedFieldsEntry): boolean =>
      !subresource && (this.#ours.has(manager) || this.#ours.has(manager.split('/', 1)[0] ?? ''));
    const hasApplied = entries.some((entry) => entry.operation === 'Apply' && isOurs(entry));
    return entries.filter(
      (entry) =>
        (hasApplied && isOurs(entry)) || (!entry.subresource && this.#former.has(entry.manager ?? '')),
    );
  };
}

function entryOf(
  entries: Entries,
  manager: string,
  operation: 'Apply' | 'Update',
): ManagedFieldsEntry | undefined {
  return entries.find(
    (entry) => entry.manager === manager && entry.operation === operation && !entry.subresource,
  );
}

const setOf = (entry: ManagedFieldsEntry | undefined): FieldSet | undefined =>
  entry?.fieldsV1 as FieldSet | undefined;

/** The fields that a manager has applied to an object, be it cached or fresh from the server. */
export function appliedFields(object: KubeObject, fieldManager: string): object | undefined {
  return entryOf(managedFieldsOf(object), fieldManager, 'Apply')?.fieldsV1;
}

/** What decides which fields an apply must own alone. */
export interface Takeover {
  readonly body: JsonObject;
  readonly nulls: readonly Path[];
  readonly fieldManager: string;
  /** The manager of the same controller's creates and patches. */
  readonly updateManager: string;
  readonly formerManagers: readonly string[];
}

function formerEntries(entries: Entries, { formerManagers, fieldManager }: Takeover): Entries {
  return entries.filter(
    ({ manager = '', operation, subresource }) =>
      !subresource &&
      formerManagers.includes(manager) &&
      !(manager === fieldManager && operation === 'Apply'),
  );
}

export function hasFormerManager(object: KubeObject, takeover: Takeover): boolean {
  return takeover.formerManagers.length > 0 && formerEntries(managedFieldsOf(object), takeover).length > 0;
}

/**
 * `updated` without the fields that were applied before and that `wanted` now leaves out. Inside a list's item
 * a part goes whole, with the defaults that a create gave it. Elsewhere a patch may have put fields beside ours.
 */
function withoutDropped(
  updated: FieldSet,
  applied: FieldSet,
  wanted: unknown,
  isInItem = false,
): FieldSet | undefined {
  return mapChildren(updated, (child, step) => {
    const appliedChild = applied[step] as FieldSet | undefined;
    if (!appliedChild) return child;
    const value = follow(wanted, step, true);
    const isItemPart = isInItem || !step.startsWith('f:');
    if (value === undefined && (isItemPart || childrenOf(child).length === 0)) return undefined;
    return withoutDropped(child, appliedChild, value, isItemPart);
  });
}

/** Our create's or patch's entry as it should be, if it owns fields that this apply drops. */
function releaseDropped(entries: Entries, takeover: Takeover): Entries {
  const applied = setOf(entryOf(entries, takeover.fieldManager, 'Apply'));
  const update = entryOf(entries, takeover.updateManager, 'Update');
  const updated = setOf(update);
  if (!applied || !updated) return entries;
  const fieldsV1 = withoutDropped(updated, applied, takeover.body);
  return isEqual(fieldsV1, updated)
    ? entries
    : entries.map((entry) => (entry === update ? { ...entry, fieldsV1 } : entry));
}

/** Whether `managedFields` may have to change before the apply. A cached object is enough to tell. */
export function mayNeedTakeover(object: KubeObject, takeover: Takeover): boolean {
  const entries = managedFieldsOf(object);
  return (
    formerEntries(entries, takeover).length > 0 ||
    releaseDropped(entries, takeover) !== entries ||
    valuesAtNulls(object, takeover.nulls).length > 0
  );
}

/** A path in the body as steps of a field set. `undefined` inside a list that is replaced whole, as no item has an owner. */
function stepsOf(path: Path, body: unknown, everyones: FieldSet | undefined): string[] | undefined {
  const [first, ...rest] = path;
  if (first === undefined) return [];
  const value = (body as JsonObject)[first];
  const step =
    typeof first === 'string'
      ? `f:${first}`
      : childrenOf(everyones ?? {}).find(
          ([each]) => each.startsWith('k:') && itemTest(each)(value, true),
        )?.[0];
  const below =
    step === undefined ? undefined : stepsOf(rest, value, everyones?.[step] as FieldSet | undefined);
  return step === undefined || !below ? undefined : [step, ...below];
}

function withoutPath(set: FieldSet, [first, ...rest]: readonly string[]): FieldSet | undefined {
  return mapChildren(set, (child, step) =>
    step !== first ? child : rest.length > 0 ? withoutPath(child, rest) : undefined,
  );
}

/**
 * The `managedFields` under which the apply removes all that it should, and the other managers who lose a
 * field that it sets to null. `object` is fresh from the server.
 */
export function takeOver(object: KubeObject, takeover: Takeover): { entries: Entries; losers: string[] } {
  const { body, nulls, fieldManager, updateManager } = takeover;
  const before = releaseDropped(object.metadata.managedFields ?? [], takeover);
  const own = entryOf(before, fieldManager, 'Apply');
  const former = formerEntries(before, takeover);
  // Field sets of two API versions cannot be joined. Those of another version are left with no owner.
  const { apiVersion = object.apiVersion } = own ?? former[0] ?? {};
  let ours = former
    .filter((entry) => entry.apiVersion === apiVersion)
    .map(setOf)
    .reduce(union, setOf(own));
  let others = before.filter((entry) => entry !== own && !former.includes(entry));

  const everyones = before.map(setOf).reduce(union, undefined);
  const losers = new Set<string>();
  for (const path of nulls.filter(isRemovable)) {
    const steps = stepsOf(path, body, everyones);
    const value = steps?.reduce<unknown>((at, step) => follow(at, step), object);
    if (!steps || value == null) continue;
    const owned = steps.reduce<FieldSet | undefined>(
      (at, step) => at?.[step] as FieldSet | undefined,
      everyones,
    );
    const removed = union(fieldsOf(value), owned);
    ours = union(
      ours,
      steps.reduceRight((inner, step) => ({ [step]: inner }), removed),
    );
    others = others.map((entry) => {
      const fieldsV1 = entry.fieldsV1 && withoutPath(entry.fieldsV1 as FieldSet, steps);
      if (!isEqual(fieldsV1, entry.fieldsV1) && entry.manager !== updateManager)
        losers.add(entry.manager ?? '');
      return { ...entry, fieldsV1 };
    });
  }
  const applied = {
    manager: fieldManager,
    operation: 'Apply',
    apiVersion,
    fieldsType: 'FieldsV1',
    ...own,
    fieldsV1: ours,
  };
  return { entries: [applied, ...others].filter(({ fieldsV1 }) => fieldsV1), losers: [...losers] };
}
