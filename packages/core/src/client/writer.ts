import { ApiError, isNotFound } from '../api/api-error.ts';
import { appliedFields } from '../cache/ingest.ts';
import { applyMergePatch } from '../base/merge-patch.ts';
import { clone, getField, isEqual, isJsonObject, type JsonObject } from '../base/json.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import type { Manifest } from './body.ts';
import type { Caller } from './caller.ts';
import type { ApplyOptions, DeleteOptions } from './client.ts';
import { isApplied, valuesAt } from './field-set.ts';
import type { Gateway, Write } from './gateway.ts';
import type { Reader } from './reader.ts';
import type { Rewrites } from './rewrites.ts';

/** What the object holds at the fields that a merge patch names. */
function valuesUnder(value: unknown, patch: unknown): unknown {
  if (!isJsonObject(patch) || !isJsonObject(value)) return value;
  return Object.keys(patch)
    .sort()
    .map((key) => valuesUnder(getField(value, key), patch[key]));
}

function meets({ metadata }: KubeObject, { uid, resourceVersion }: Partial<Ref>): boolean {
  return (
    (uid ?? metadata.uid) === metadata.uid &&
    (resourceVersion ?? metadata.resourceVersion) === metadata.resourceVersion
  );
}

/** Writes objects, and leaves out the writes that would change nothing. */
export class Writer {
  readonly #gateway: Gateway;
  readonly #reader: Reader;
  readonly #rewrites: Rewrites;

  constructor(gateway: Gateway, reader: Reader, rewrites: Rewrites) {
    this.#gateway = gateway;
    this.#reader = reader;
    this.#rewrites = rewrites;
  }

  create(caller: Caller, type: Resource, body: Manifest): Promise<KubeObject> {
    const { namespace, name } = body.metadata;
    return this.#store(caller, { verb: 'create', type, namespace, name, body });
  }

  /** `check` sees the object that is there, if one is known, and may refuse the write. */
  async apply(
    caller: Caller,
    type: Resource,
    body: Manifest,
    { fieldManager, force = true }: ApplyOptions & { readonly fieldManager: string },
    check?: (existing: KubeObject) => void,
  ): Promise<KubeObject> {
    const { namespace, name } = body.metadata;
    if (name === undefined)
      throw new Error(`Cannot apply a ${type.kind} that has no name. For generateName, use create.`);
    const before = await this.#peek(caller, type, { namespace, name }, false);
    if (before) {
      check?.(before);
      const fields = appliedFields(before, fieldManager);
      const isUnchanged =
        (fields !== undefined && isApplied(body, before, fields)) ||
        this.#rewrites.explains(
          before.metadata.uid,
          fieldManager,
          body,
          () => fields && valuesAt(before, fields),
        );
      if (isUnchanged && meets(before, body.metadata)) return clone(before);
    }
    const stored = await this.#store(caller, {
      verb: 'apply',
      type,
      namespace,
      name,
      body,
      fieldManager,
      force,
      before,
    });
    const fields = appliedFields(stored, fieldManager);
    if (fields === undefined || !isApplied(body, stored, fields)) {
      this.#rewrites.remember(stored.metadata.uid, fieldManager, body, fields && valuesAt(stored, fields));
    }
    return stored;
  }

  async patch(caller: Caller, type: Resource, ref: Ref, changes: object): Promise<KubeObject> {
    const { namespace, name, uid, resourceVersion } = ref;
    const patch = clone(changes) as JsonObject;
    const slot = `patch ${caller.group.fieldManager}`;
    const before = await this.#peek(caller, type, ref, false);
    if (before && meets(before, ref)) {
      const isUnchanged =
        isEqual(applyMergePatch(before, patch), before) ||
        this.#rewrites.explains(before.metadata.uid, slot, patch, () => valuesUnder(before, patch));
      if (isUnchanged) return clone(before);
    }
    const preconditions = clone({ uid, resourceVersion });
    const body =
      (uid ?? resourceVersion)
        ? { ...patch, metadata: { ...(patch.metadata as object), ...preconditions } }
        : patch;
    const stored = await this.#store(caller, { verb: 'patch', type, namespace, name, body, before });
    if (!isEqual(applyMergePatch(stored, patch), stored)) {
      this.#rewrites.remember(stored.metadata.uid, slot, patch, valuesUnder(stored, patch));
    }
    return stored;
  }

  async delete(
    caller: Caller,
    type: Resource,
    ref: Ref,
    { propagation }: DeleteOptions = {},
  ): Promise<boolean> {
    const { namespace, name, uid, resourceVersion } = ref;
    const before = await this.#peek(caller, type, ref, true);
    if (before === undefined) return false;
    if (before?.metadata.deletionTimestamp && meets(before, ref) && !propagation) return false;
    const preconditions = (uid ?? resourceVersion) ? { uid, resourceVersion } : undefined;
    const body = {
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      propagationPolicy: propagation ?? 'Background',
      preconditions,
    };
    try {
      await this.#gateway.send([caller], { verb: 'delete', type, namespace, name, body: clone(body) });
      return !before?.metadata.deletionTimestamp;
    } catch (error) {
      // The object that the ref names is gone, also when another now has its name.
      const isReplaced =
        uid !== undefined &&
        error instanceof ApiError &&
        error.code === 409 &&
        (await this.#reader.live(caller, type, ref))?.metadata.uid !== uid;
      if (isNotFound(error) || isReplaced) return false;
      throw error;
    }
  }

  /** The object as it stands, `undefined` if there is none, or `null` if RBAC allows the write but no look. */
  async #peek(
    caller: Caller,
    type: Resource,
    ref: Ref,
    confirmAbsence: boolean,
  ): Promise<KubeObject | undefined | null> {
    caller.admit();
    try {
      return await this.#reader.current(caller, type, ref, confirmAbsence);
    } catch (error) {
      if (error instanceof ApiError && error.code === 403) return null;
      throw error;
    }
  }

  async #store(
    caller: Caller,
    write: Omit<Write, 'before'> & { readonly before?: KubeObject | undefined | null },
  ): Promise<KubeObject> {
    const { object } = await this.#gateway.send([caller], { ...write, before: write.before ?? undefined });
    if (!object) throw new ApiError(write, { code: 0, message: 'the server answered with no object' });
    return object;
  }
}
