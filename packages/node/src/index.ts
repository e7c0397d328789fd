export { systemClock } from './clock.ts';
export { createHttpCluster, type HttpCluster, type HttpClusterOptions } from './http/http-cluster.ts';
export type { KubeConfigLike } from './kubeconfig/target.ts';
