import { randomBytes } from 'node:crypto';
import { kubeconfigStage, memoryStage, realStage, type Stage } from '@kubeactor/cli/stage';
import type { Flags } from './flags.ts';
import { logger, say } from './output.ts';

/** Opens the cluster that the flags choose, and says where it is. On someone's own, the namespace is a new one. */
export async function openStage({ real, kubeconfig }: Flags): Promise<Stage> {
  if (kubeconfig) {
    const stage = await kubeconfigStage(kubeconfig, logger);
    const namespace = `kubeactor-demo-${randomBytes(3).toString('hex')}`;
    say(`Cluster:    ${stage.origin}\nNamespace:  ${namespace}`);
    return { ...stage, namespace };
  }
  if (real) {
    say('Starting a throwaway control plane. It has no kubelet, so the demo marks Pods ready.');
    const stage = await realStage(logger);
    say(`Cluster:    ${stage.origin}`);
    say(`kubectl:    kubectl --kubeconfig ${stage.kubeconfig} get websites,canaries,pods`);
    return stage;
  }
  say('Cluster:    in memory (for a real API server: npm start -- --real)');
  return memoryStage(logger);
}
