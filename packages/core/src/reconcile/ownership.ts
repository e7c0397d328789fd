import type { Manifest } from '../client/body.ts';
import { hashText } from '../base/hash.ts';
import { controllerOf, keyOf, type KubeObject, type OwnerReference } from '../api/object.ts';
import type { ResourceType } from '../api/resource.ts';

const MAX_FIELD_MANAGER_CHARS = 128;

/**
 * The field manager for an object that the key does not own. It is the key's own, since keys that shared one
 * would erase each other's fields. These names live in users' clusters, and must never change.
 */
export function sharedFieldManager(controller: string, key: string): string {
  const name = `${controller}/${key}`;
  if (name.length <= MAX_FIELD_MANAGER_CHARS) return name;
  return `${name.slice(0, MAX_FIELD_MANAGER_CHARS - 9)}~${hashText(key).toString(16).padStart(8, '0')}`;
}

/** Whether a reference names an object of this kind, at whatever version. */
export function refersTo({ apiVersion, kind }: OwnerReference, type: ResourceType): boolean {
  return kind === type.kind && apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/'))) === type.group;
}

function describe({ kind, metadata }: KubeObject): string {
  return `${kind} ${keyOf(metadata)}`;
}

/** Makes `owner` the controller of a body that is about to be sent. */
export function setOwner(child: Manifest, type: ResourceType, owner: KubeObject): void {
  const { namespace, name, uid } = owner.metadata;
  if (namespace !== undefined && child.metadata.namespace !== namespace) {
    const where =
      type.scope === 'Cluster' ? 'is cluster-scoped' : `is in namespace ${child.metadata.namespace ?? ''}`;
    throw new Error(
      `${describe(owner)} cannot own a ${type.kind} that ${where}: Kubernetes allows no owner across namespaces. ` +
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

/** Refuses to take a child from another controller, or to adopt one unasked. */
export function checkClaim(
  child: KubeObject,
  owner: KubeObject,
  ownerType: ResourceType,
  adopt: boolean,
): void {
  const controller = controllerOf(child);
  if (!controller) {
    if (adopt) return;
    throw new Error(
      `${describe(child)} exists and has no controller, so ${describe(owner)} leaves it alone. Pass { adopt: true } to take it over.`,
    );
  }
  // An owner of the same kind and name with another UID has been deleted, and this one is its successor.
  if (
    controller.uid === owner.metadata.uid ||
    (refersTo(controller, ownerType) && controller.name === owner.metadata.name)
  )
    return;
  throw new Error(
    `${describe(child)} is controlled by ${controller.kind} ${controller.name}, so ${describe(owner)} leaves it alone. Give the child another name.`,
  );
}
