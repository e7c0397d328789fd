import { readFileSync } from 'node:fs';
import type { Resource } from 'kubeactor';
import { Namespace, Secret } from 'kubeactor/kinds';
import type { ClusterView, TestEnv } from 'kubeactor/testing';
import { Tenant } from '../src/tenant.ts';

const SAMPLE = readFileSync(new URL('../samples/shop.yaml', import.meta.url));
export const remotes = ['east', 'west'];

export const moveCopyTo = (env: TestEnv, name: string) =>
  env.patch(Tenant, 'shop', {
    spec: { remote: { kubeconfig: { namespace: 'default', name }, namespace: 'shop' } },
  });

/** The sample, with a copy in the cluster `east`. */
export async function applySample(env: TestEnv): Promise<void> {
  for (const name of remotes) {
    await env.remote(name).apply(Namespace, { metadata: { name: 'shop' } });
    await env.apply(Secret, { metadata: { name }, stringData: { value: env.remote(name).kubeconfig } });
  }
  await env.applyYaml(SAMPLE);
  await moveCopyTo(env, 'east');
  await env.settle();
}

export async function madeIn(cluster: ClusterView, kind: Resource): Promise<string[]> {
  const objects = await cluster.list(kind, { labelSelector: 'example.com/tenant=shop' });
  return objects.map(({ metadata: { namespace, name } }) => (namespace ? `${namespace}/${name}` : name));
}
