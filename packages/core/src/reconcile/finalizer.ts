import type { Caller } from '../client/caller.ts';
import type { Connection } from '../client/connection.ts';
import { isConflict, isNotFound } from '../api/api-error.ts';
import type { KubeObject } from '../api/object.ts';
import type { ObjectOptions } from './object-options.ts';

const MAX_ATTEMPTS = 4;

export function holdsFinalizer({ finalize, finalizer }: ObjectOptions, object: KubeObject): boolean {
  return finalize !== undefined && object.metadata.finalizers?.includes(finalizer) === true;
}

/**
 * Adds or removes the controller's finalizer. A patch replaces the whole list, so it is sent under the version
 * that the list was read at, and cannot undo anyone else's change. Resolves to the object as it then stands,
 * or to `undefined` if it is gone or has been replaced.
 */
export async function setFinalizer(
  { writer, reader }: Connection,
  caller: Caller,
  definition: ObjectOptions,
  known: KubeObject,
  wanted: boolean,
): Promise<KubeObject | undefined> {
  const { kind: type, finalizer } = definition;
  const { namespace, name, uid } = known.metadata;
  let object: KubeObject | undefined = known;
  for (let attempt = 1; object?.metadata.uid === uid; attempt++) {
    const { resourceVersion, deletionTimestamp, finalizers: present = [] } = object.metadata;
    // The server takes no new finalizer on an object that is being deleted.
    if (present.includes(finalizer) === wanted || (wanted && deletionTimestamp)) return object;
    const finalizers = wanted ? [...present, finalizer] : present.filter((other) => other !== finalizer);
    try {
      const body = { metadata: { uid, resourceVersion, finalizers } };
      return (await writer.send([caller], { verb: 'patch', type, namespace, name, body }, object)).object;
    } catch (error) {
      if (isNotFound(error)) return undefined;
      if (!isConflict(error) || attempt === MAX_ATTEMPTS) throw error;
    }
    object = await reader.live(caller, type, { namespace, name });
  }
  return undefined;
}
