import { cached, type Context, type KubeObject } from 'kubeactor';
import { Pod, ReplicaSet } from 'kubeactor/kinds';

const NOBODY = 'nobody';

function controllerUid({ metadata }: KubeObject): string {
  return metadata.ownerReferences?.find((owner) => owner.controller)?.uid ?? NOBODY;
}

export const Pods = cached(Pod, { indexes: { controller: controllerUid } });

export function isOrphan(pod: Pod): boolean {
  return controllerUid(pod) === NOBODY;
}

function isActive({ metadata, status }: Pod): boolean {
  return !metadata.deletionTimestamp && status?.phase !== 'Succeeded' && status?.phase !== 'Failed';
}

/** The active Pods that count towards a ReplicaSet. It adopts orphans that match, and lets go of Pods that don't. */
export async function claimPods(set: ReplicaSet, ctx: Context<ReplicaSet>): Promise<Set<Pod>> {
  const { namespace, name, uid } = set.metadata;
  const matching = async (value: string): Promise<Pod[]> => {
    const index = { name: 'controller', value };
    return (await ctx.list(Pods, { namespace, index, labelSelector: set.spec?.selector })).filter(isActive);
  };
  // A Pod's metadata, as a ref, carries its version: the patch fails if anyone else has claimed it since.
  const setOwners = ({ metadata }: Pod, ...added: object[]): Promise<Pod> => {
    const others = metadata.ownerReferences?.filter((owner) => owner.uid !== uid) ?? [];
    return ctx.patch(Pods, metadata, { metadata: { ownerReferences: [...others, ...added] } });
  };

  const [owned, kept, orphans] = await Promise.all([ctx.owned(Pods), matching(uid), matching(NOBODY)]);
  const keptUids = new Set(kept.map(({ metadata }) => metadata.uid));
  for (const pod of owned) if (isActive(pod) && !keptUids.has(pod.metadata.uid)) await setOwners(pod);

  if (orphans.length > 0) {
    // The garbage collector would delete a Pod that was adopted by an owner that has just gone.
    const live = await ctx.get(ReplicaSet, { name }, { live: true });
    if (live?.metadata.uid !== uid || live.metadata.deletionTimestamp)
      throw new Error(`ReplicaSet ${ctx.key} is being deleted, so it adopts no Pod.`);
    const { apiVersion, kind } = set;
    const owner = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
    for (const pod of orphans) kept.push(await setOwners(pod, owner));
  }
  return new Set(kept);
}
