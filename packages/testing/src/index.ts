export * from './cluster/memory-cluster.ts';
export type { Change } from './cluster/store.ts';
export * from './manifest/apply-manifests.ts';
export * from './manifest/manifest-error.ts';
export * from './manifest/read-manifests.ts';
export * from './control-plane/control-plane.ts';
export * from './time/process-clock.ts';
export * from './time/seeded-random.ts';
export * from './time/virtual-clock.ts';
