import { randomBytes } from 'node:crypto';
import { createHttpCluster, systemClock } from '@kubeactor/node';
import { deploymentStandIn, kubeletStandIn, MemoryCluster, startControlPlane } from '@kubeactor/testing';
import type { Cluster, Controller } from 'kubeactor';
import type { Flags } from './flags.ts';
import { logger, say } from './output.ts';

/** Notes something to undo at the end. The last one noted is undone first. */
export type Defer = (undo: () => Promise<unknown>) => void;

/** Where the demo plays. */
export interface Venue {
  readonly cluster: Cluster;
  readonly namespace: string;
  /** For the parts of Kubernetes that the cluster lacks. */
  readonly standIns: readonly Controller[];
  /** Whether the cluster outlives the demo, which must then leave it as it was. */
  readonly isBorrowed: boolean;
}

const PODS = { podStartMs: 1_500 };
const CONTROLLERS = ['garbage-collector-controller', 'deployment-controller', 'replicaset-controller'];

async function connect(kubeconfig: string, defer: Defer): Promise<Cluster> {
  const cluster = createHttpCluster({ kubeconfig, logger });
  defer(() => cluster.close());
  await cluster.ping();
  say(`Cluster:    ${cluster.target.origin}`);
  return cluster;
}

export async function openVenue({ real, kubeconfig }: Flags, defer: Defer): Promise<Venue> {
  if (kubeconfig) {
    const namespace = `kubeactor-demo-${randomBytes(3).toString('hex')}`;
    const cluster = await connect(kubeconfig, defer);
    say(`Namespace:  ${namespace}`);
    return { cluster, namespace, standIns: [], isBorrowed: true };
  }
  if (real) {
    say('Starting a throwaway control plane. It has no kubelet, so the demo marks Pods ready.');
    const plane = await startControlPlane({ controllers: CONTROLLERS });
    defer(() => plane.stop());
    const cluster = await connect(plane.kubeconfig, defer);
    say(`kubectl:    kubectl --kubeconfig ${plane.kubeconfig} get websites,canaries,pods`);
    return { cluster, namespace: 'default', standIns: [kubeletStandIn(PODS)], isBorrowed: false };
  }
  say('Cluster:    in memory (for a real API server: npm start -- --real)');
  const cluster = new MemoryCluster({ clock: systemClock });
  return { cluster, namespace: 'default', standIns: [deploymentStandIn(PODS)], isBorrowed: false };
}
