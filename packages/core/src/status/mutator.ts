import { clone, getField, isJsonObject, setField, type JsonObject } from '../json/value.ts';
import type { KubeObject } from '../resource/object.ts';

export type StatusOf<T> = T extends { status?: infer Status } ? NonNullable<Status> : never;

/**
 * Edits the current status in place, or returns a new one. It runs again after a conflict, so it should do
 * nothing else. The status is `{}` on an object that has none.
 */
export type StatusMutator<T> = (status: Partial<StatusOf<T>>, object: T) => unknown;

export type AnyStatusMutator = (status: JsonObject, object: KubeObject) => unknown;

export function statusOf(object: KubeObject): JsonObject {
  const { status } = object as { status?: unknown };
  return isJsonObject(status) ? status : {};
}

/** Runs mutators on a copy, so that one that throws half-way leaves no mark. */
export function mutate(
  mutators: readonly AnyStatusMutator[],
  object: KubeObject,
  status: JsonObject,
): JsonObject {
  const draft = clone({ ...object, status });
  for (const mutator of mutators) {
    const result = mutator(draft.status, draft);
    if (result instanceof Promise) {
      result.catch(() => undefined);
      throw new TypeError(
        'A status mutator must not be async. Do the waiting first, and then set the status.',
      );
    }
    // An arrow such as `(status) => (status.loadBalancer = {})` returns the part that it has just edited.
    if (isJsonObject(result) && !contains(draft.status, result)) draft.status = clone(result);
  }
  return clone(draft.status);
}

function contains(whole: unknown, part: object): boolean {
  return (
    whole === part ||
    (typeof whole === 'object' &&
      whole !== null &&
      Object.values(whole).some((child) => contains(child, part)))
  );
}

/** A status field as it is compared: without conditions' transition times, or the nulls that a patch cannot store. */
export function comparable(status: JsonObject, field: string): unknown {
  return strip(getField(status, field) ?? undefined, field === 'conditions');
}

function strip(value: unknown, isCondition: boolean): unknown {
  if (Array.isArray(value)) return value.map((item) => strip(item, isCondition));
  if (!isJsonObject(value)) return value;
  const stripped: JsonObject = {};
  for (const key of Object.keys(value)) {
    if (!(isCondition && key === 'lastTransitionTime')) setField(stripped, key, comparable(value, key));
  }
  return stripped;
}
