import { getField, setField, type JsonObject, type ManagedFieldsEntry } from '@kubeactor/core';

/** In a set of fields, `{}` is a field that is owned, and `.` says that of a field that also has owned children. */
function union(a: JsonObject, b: JsonObject): JsonObject {
  const result = { ...a };
  for (const [key, theirs] of Object.entries(b) as [string, JsonObject][]) {
    const ours = getField(a, key) as JsonObject | undefined;
    const leaves = [ours, theirs].filter((set) => set && Object.keys(set).length === 0).length;
    setField(result, key, ours ? { ...(leaves === 1 && { '.': {} }), ...union(ours, theirs) } : theirs);
  }
  return result;
}

/**
 * The entries, all under one version. An entry in a version that the CRD no longer has makes every server-side apply
 * fail. Dropping it would leave its fields with no owner, so that its manager's next apply could not remove them.
 */
export function entriesIn(apiVersion: string, entries: readonly ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  const byWriter = new Map<string, ManagedFieldsEntry>();
  for (const entry of entries) {
    const writer = JSON.stringify([entry.manager, entry.operation, entry.subresource]);
    const earlier = byWriter.get(writer);
    const fieldsV1 = union((earlier?.fieldsV1 ?? {}) as JsonObject, (entry.fieldsV1 ?? {}) as JsonObject);
    byWriter.set(writer, { ...entry, apiVersion, fieldsV1 });
  }
  return [...byWriter.values()];
}
