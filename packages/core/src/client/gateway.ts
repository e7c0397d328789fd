import { isRefusal } from '../api/api-error.ts';
import type { Cluster, ObjectAnswer, ObjectRequest } from '../api/cluster.ts';
import type { Caches } from '../cache/caches.ts';
import type { Store } from '../cache/store.ts';
import { keyOf, type KubeObject, type ObjectMeta } from '../api/object.ts';
import { isSameType } from '../api/resource.ts';
import type { Caller } from './caller.ts';
import type { Authorship } from './echoes.ts';
import { differsAt } from './field-set.ts';

export interface Write extends Omit<ObjectRequest, 'admit' | 'verb'> {
  readonly verb: Exclude<ObjectRequest['verb'], 'get'>;
  /** The object as it was last seen. It helps to prove which version the write made. */
  readonly before?: KubeObject | undefined;
}

/** An answer can show an object that the request itself has just ended, by deleting it or its last finalizer. */
function isGone({ metadata }: KubeObject, verb: Write['verb']): boolean {
  if (!metadata.deletionTimestamp) return verb === 'delete';
  return !metadata.finalizers?.length && !metadata.deletionGracePeriodSeconds;
}

/** A Namespace is held back by finalizers of its own, in its spec. */
function isHeld(object: KubeObject): boolean {
  return object.apiVersion === 'v1' && object.kind === 'Namespace';
}

/** A write that changes nothing is answered with the last writer's version, so an answer alone proves nothing. */
function authorshipOf(
  write: Write,
  fieldManager: string,
  { object, created }: ObjectAnswer,
): Authorship | undefined {
  if (!object || write.verb === 'delete') return undefined;
  const { uid, resourceVersion: version, managedFields } = object.metadata;
  if (created) return { uid, version };
  const precondition = (write.body as { metadata?: Partial<ObjectMeta> } | undefined)?.metadata
    ?.resourceVersion;
  if (precondition) return precondition === version ? undefined : { uid, version, base: precondition };

  // Whoever changes a field takes it over. So if it changed and is ours, the change was ours.
  const { before } = write;
  const operation = write.verb === 'apply' ? 'Apply' : 'Update';
  const ours = managedFields?.find(
    (entry) => entry.manager === fieldManager && entry.operation === operation && !entry.subresource,
  );
  const isOurs =
    before?.metadata.uid === uid && ours?.fieldsV1 !== undefined && differsAt(before, object, ours.fieldsV1);
  return isOurs ? { uid, version, base: before.metadata.resourceVersion } : undefined;
}

/** The one way out for writes. It checks that the caller may write, and tells the caches what was written. */
export class Gateway {
  readonly #cluster: Cluster;
  readonly #caches: Caches;

  constructor(cluster: Cluster, caches: Caches) {
    this.#cluster = cluster;
    this.#caches = caches;
  }

  /** Several callers share a write when their status updates are batched. It is then the echo of none. */
  async send(callers: readonly [Caller, ...Caller[]], write: Write): Promise<ObjectAnswer> {
    const admit = (): void => {
      for (const caller of callers) caller.admit();
    };
    admit();
    const [{ group, key, signal }] = callers;
    const fieldManager = write.fieldManager ?? group.fieldManager;
    const isShared = callers.some((caller) => caller.group !== group || caller.key !== key);
    let authorship: Authorship | undefined;
    group.echoes.beginWrite(key);
    try {
      const answer = await this.#cluster.request({ signal, ...write, fieldManager, admit });
      const endedUid = this.#record(write, answer);
      if (endedUid !== undefined) authorship = { uid: endedUid };
      else if (!isShared) authorship = authorshipOf(write, fieldManager, answer);
      for (const caller of callers) caller.writes?.push(describe(write, answer));
      return answer;
    } catch (error) {
      if (!isRefusal(error))
        for (const caller of callers) caller.group.doubts.raise(caller.key, storesOf(caller, write));
      throw error;
    } finally {
      group.echoes.endWrite(key, authorship, storesOf(callers[0], write));
    }
  }

  /** Gives the UID of the object if the write ended it. */
  #record(write: Write, { object, deletedUid }: ObjectAnswer): string | undefined {
    const endedUid = object
      ? isGone(object, write.verb) && !isHeld(object)
        ? object.metadata.uid
        : undefined
      : deletedUid;
    for (const cache of this.#caches.ofType(write.type)) {
      if (endedUid !== undefined)
        cache.recordDeletion({ namespace: write.namespace, name: write.name ?? '' }, endedUid);
      else if (object) cache.recordWrite(object);
    }
    return endedUid;
  }
}

function storesOf({ group }: Caller, { type, namespace }: Write): Store[] {
  return group.caches.flatMap((cache) =>
    isSameType(cache.kind, type) ? (cache.reflectorFor(namespace)?.store ?? []) : [],
  );
}

function describe({ verb, type, namespace, name, subresource }: Write, { object }: ObjectAnswer): string {
  return `${subresource ?? verb} ${type.kind} ${keyOf({ namespace, name: name ?? object?.metadata.name ?? '' })}`;
}
