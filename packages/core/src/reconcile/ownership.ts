import { controllerOf, describeObject, type KubeObject, type OwnerReference } from '../api/object.ts';
import { groupIn, type ResourceType, type Resource } from '../api/resource.ts';
import { hashText } from '../base/hash.ts';
import { cutToBytes } from '../base/truncate.ts';
import { appliedFields } from '../client/apply/field-ownership.ts';
import type { Manifest } from '../client/body.ts';
import { childrenOf, follow, nodeAt } from '../client/write/field-set.ts';
import type { PassCaller } from './pass-caller.ts';

const MAX_FIELD_MANAGER_BYTES = 128;

/**
 * The field manager for an object that the key does not own. It is the key's own, since keys that shared one
 * would erase each other's fields. These names live in users' clusters, and must never change.
 */
export function sharedFieldManager(controller: string, key: string): string {
  const name = `${controller}/${key}`;
  if (cutToBytes(name, MAX_FIELD_MANAGER_BYTES) === name) return name;
  return `${cutToBytes(name, MAX_FIELD_MANAGER_BYTES - 9)}~${hashText(key).toString(16).padStart(8, '0')}`;
}

/** Whether a reference names an object of this kind, at whatever version. */
export function refersTo({ apiVersion, kind }: OwnerReference, type: ResourceType): boolean {
  return kind === type.kind && groupIn(apiVersion) === type.group;
}

/** Makes `owner` the controller of a body that is about to be sent. */
export function setOwner(child: Manifest, type: ResourceType, owner: KubeObject): void {
  const { namespace, name, uid } = owner.metadata;
  if (namespace !== undefined && child.metadata.namespace !== namespace) {
    const where =
      type.scope === 'Cluster' ? 'is cluster-scoped' : `is in namespace ${child.metadata.namespace ?? ''}`;
    throw new Error(
      `${describeObject(owner)} cannot own a ${type.kind} that ${where}: Kubernetes allows no owner across namespaces. ` +
        'Pass { owned: false }, and delete it in finalize.',
    );
  }
  const others = child.metadata.ownerReferences?.filter((reference) => reference.uid !== uid) ?? [];
  const reference = {
    apiVersion: owner.apiVersion,
    kind: owner.kind,
    name,
    uid,
    controller: true,
    blockOwnerDeletion: true,
  };
  child.metadata.ownerReferences = [...others, reference];
}

/** How an object that exists stands to the owner that applies it. */
export function relationOf(
  child: KubeObject,
  owner: KubeObject,
  ownerType: ResourceType,
): 'ours' | 'orphan' | 'inherited' {
  const controller = controllerOf(child);
  if (!controller) return 'orphan';
  if (controller.uid === owner.metadata.uid) return 'ours';
  // Of two owners with one kind and name, one has been deleted. The child goes to the one that lives.
  if (refersTo(controller, ownerType) && controller.name === owner.metadata.name) return 'inherited';
  throw new Error(
    `${describeObject(child)} is controlled by ${controller.kind} ${controller.name}, so ${describeObject(owner)} leaves it alone. Give the child another name.`,
  );
}

/**
 * Whether our apply still claims an owner reference that the child lacks. Removing a reference, as orphaning does, also
 * removes that claim. So the child was made anew from a copy without it, as a restore from a backup does.
 */
export function wasRestored(child: KubeObject, fieldManager: string): boolean {
  const claimed = nodeAt(appliedFields(child, fieldManager), ['f:metadata', 'f:ownerReferences']);
  return childrenOf(claimed ?? {}).some(
    ([step]) => follow(child.metadata.ownerReferences, step) === undefined,
  );
}

export function notAdoptedError(child: KubeObject, owner: KubeObject): Error {
  return new Error(
    `${describeObject(child)} exists and has no controller, so ${describeObject(owner)} leaves it alone. Pass { adopt: true } to take it over.`,
  );
}

/** The body without its reference to `owner`. */
export function withoutOwner(child: Manifest, owner: KubeObject): Manifest {
  const { ownerReferences = [], ...metadata } = child.metadata;
  const others = ownerReferences.filter(({ uid }) => uid !== owner.metadata.uid);
  return { ...child, metadata: others.length > 0 ? { ...metadata, ownerReferences: others } : metadata };
}

/** Whether the server still has the object, and it is not being deleted unless it already was. */
export async function isStillThere(
  caller: PassCaller,
  kind: Resource,
  { metadata }: KubeObject,
): Promise<boolean> {
  // A kind with a source of its own may not be on the server at all.
  if (kind.cache?.listWatch) return true;
  const live = (await caller.environment.connection.reader.live(caller, kind, metadata))?.metadata;
  return live?.uid === metadata.uid && live.deletionTimestamp === metadata.deletionTimestamp;
}
