import { groupIn } from '../api/resource.ts';

/** A kind, whatever its version, as ApplySets spell it: `ConfigMap`, or `Deployment.apps`. */
export const groupKindOf = ({ group, kind }: { group: string; kind: string }): string =>
  group ? `${kind}.${group}` : kind;

export const groupKindOfObject = ({ apiVersion, kind }: { apiVersion: string; kind: string }): string =>
  groupKindOf({ group: groupIn(apiVersion), kind });

export const NAMESPACE = 'Namespace';
export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';
export const JOB = 'Job.batch';

const inGroup = (group: string, ...kinds: string[]): string[] => kinds.map((kind) => `${kind}.${group}`);

const WORKLOADS = 'any other built-in kind';
const CUSTOM = 'any custom kind';

/** A stage is written one wave after another, and removed in reverse, so that nothing lacks what it refers to. */
const WAVES = [
  [NAMESPACE, CRD],
  [
    ...['ConfigMap', 'LimitRange', 'PersistentVolume', 'PersistentVolumeClaim', 'ResourceQuota'],
    ...['Secret', 'ServiceAccount', 'NetworkPolicy.networking.k8s.io', 'PriorityClass.scheduling.k8s.io'],
    ...['RuntimeClass.node.k8s.io', 'StorageClass.storage.k8s.io'],
    ...inGroup('rbac.authorization.k8s.io', 'ClusterRole', 'Role'),
  ],
  ['Service', ...inGroup('rbac.authorization.k8s.io', 'ClusterRoleBinding', 'RoleBinding')],
  [WORKLOADS],
  // Their operator, which may be a member too, must outlive them to remove their finalizers.
  [CUSTOM],
  // These would refuse or fail other requests while their server is not running.
  [
    'APIService.apiregistration.k8s.io',
    ...inGroup(
      'admissionregistration.k8s.io',
      'MutatingWebhookConfiguration',
      'ValidatingWebhookConfiguration',
    ),
  ],
];

const WAVE_BY_KIND = new Map(WAVES.flatMap((kinds, wave) => kinds.map((kind) => [kind, wave] as const)));

/** A CRD's group must have a dot, and no built-in workload's has one. */
export const mayBeCustom = (group: string): boolean => group.includes('.');

/** Where an object stands in the order of writes. */
export function rankOf(object: { apiVersion: string; kind: string }, stage: number): number {
  const otherwise = mayBeCustom(groupIn(object.apiVersion)) ? CUSTOM : WORKLOADS;
  const wave = WAVE_BY_KIND.get(groupKindOfObject(object)) ?? WAVE_BY_KIND.get(otherwise) ?? 0;
  return stage * WAVES.length + wave;
}

/** The items in groups of equal rank, lowest first. */
export function inWaves<T extends { readonly rank: number }>(items: readonly T[]): T[][] {
  const ranks = [...new Set(items.map(({ rank }) => rank))].sort((a, b) => a - b);
  return ranks.map((rank) => items.filter((item) => item.rank === rank));
}
