import { ApiError, isNotFound } from '../api/api-error.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import { isReview, type Resource } from '../api/resource.ts';
import { clone, type JsonObject } from '../base/json.ts';
import type { Manifest } from './body.ts';
import type { Caller } from './caller.ts';
import type { DeleteOptions } from './client.ts';
import type { Connection } from './connection.ts';
import { comparePatch, meets } from './skip-write.ts';
import { storedBy } from './writer.ts';

// The requests of create, patch and delete. Apply has a file of its own.

export async function create(
  { cluster, writer }: Connection,
  caller: Caller,
  type: Resource,
  body: Manifest,
): Promise<KubeObject> {
  const { namespace, name } = body.metadata;
  const request = { verb: 'create', type, namespace, name, body } as const;
  // A review stores nothing, so a replica needs no Lease to ask one.
  const answer = isReview(type)
    ? cluster.request({ ...request, signal: caller.signal })
    : writer.send([caller], request);
  return storedBy(request, await answer);
}

export async function patch(
  { writer, normalizations }: Connection,
  caller: Caller,
  type: Resource,
  ref: Ref,
  changes: JsonObject,
): Promise<KubeObject> {
  const { namespace, name, uid, resourceVersion } = ref;
  const metadata = { ...(changes.metadata as Partial<Ref>), ...clone({ uid, resourceVersion }) };
  const body = (uid ?? resourceVersion) ? { ...changes, metadata } : changes;
  const request = { verb: 'patch', type, namespace, name, body } as const;
  const comparison = comparePatch(normalizations, changes);
  const result = await writer.write(caller, {
    type,
    ref,
    build: (current) =>
      current && meets(current, metadata) && comparison.changesNothing(current) ? undefined : request,
  });
  const stored = storedBy(request, result);
  if (result.wasSent) comparison.learnFrom(stored);
  return stored;
}

/** Resolves to whether this call began the object's deletion. */
export async function remove(
  { writer, reader }: Connection,
  caller: Caller,
  type: Resource,
  ref: Ref,
  { propagation }: DeleteOptions = {},
): Promise<boolean> {
  const { namespace, name, uid, resourceVersion } = ref;
  const body = clone({
    apiVersion: 'v1',
    kind: 'DeleteOptions',
    propagationPolicy: propagation ?? 'Background',
    preconditions: (uid ?? resourceVersion) ? { uid, resourceVersion } : undefined,
  });
  let wasLeaving = false;
  try {
    const { wasSent } = await writer.write(caller, {
      type,
      ref,
      build(current) {
        wasLeaving = current?.metadata.deletionTimestamp !== undefined;
        const isDone =
          current === undefined || (current && wasLeaving && meets(current, ref) && !propagation);
        return isDone ? undefined : { verb: 'delete', type, namespace, name, body };
      },
    });
    return wasSent && !wasLeaving;
  } catch (error) {
    // The object that the ref names is gone, also when another now has its name.
    const isReplaced =
      uid !== undefined &&
      error instanceof ApiError &&
      error.code === 409 &&
      (await reader.live(caller, type, ref))?.metadata.uid !== uid;
    if (isNotFound(error) || isReplaced) return false;
    throw error;
  }
}
