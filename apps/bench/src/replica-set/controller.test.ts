import { defineController } from 'kubeactor';
import { Pod, ReplicaSet } from 'kubeactor/kinds';
import { createTestEnv, simulate, type ClusterView, type TestEnv } from 'kubeactor/testing';
import { expect, it } from 'vitest';
import { replicaSetOptions } from './controller.ts';

const controllers = () => [defineController(ReplicaSet, replicaSetOptions)];
const labels = { app: 'web' };
const spec = { containers: [{ name: 'app', image: 'app:1' }] };

async function scaleTo(env: TestEnv, replicas: number, minReadySeconds?: number): Promise<void> {
  const template = { metadata: { labels }, spec };
  await env.apply(ReplicaSet, {
    metadata: { name: 'web' },
    spec: { replicas, minReadySeconds, selector: { matchLabels: labels }, template },
  });
  await env.advance(0);
}

async function withPods(replicas: number, minReadySeconds?: number): Promise<TestEnv> {
  const env = await createTestEnv({ controllers: controllers() });
  await scaleTo(env, replicas, minReadySeconds);
  return env;
}

async function ownedNames(cluster: ClusterView): Promise<string[]> {
  const pods = await cluster.list(Pod);
  return pods.flatMap(({ metadata }) => (metadata.ownerReferences?.length ? metadata.name : []));
}

async function markReady(env: TestEnv, name: string): Promise<void> {
  const ready = { type: 'Ready', status: 'True', lastTransitionTime: env.now().toISOString() };
  await env.patchStatus(Pod, name, { phase: 'Running', conditions: [ready] });
  await env.advance(0);
}

const statusOf = async (env: TestEnv) => (await env.get(ReplicaSet, 'web'))?.status;

it('creates its Pods, with an Event for each and one status write', async () => {
  const env = await withPods(5);

  expect(await ownedNames(env)).toHaveLength(5);
  expect(await statusOf(env)).toEqual({ replicas: 5, fullyLabeledReplicas: 5, observedGeneration: 1 });
  expect(env.events().map(({ reason }) => reason)).toEqual(Array(5).fill('SuccessfulCreate'));
  expect(env.writes()).toHaveLength(6);
});

it('adopts an orphan that matches, and replaces a Pod that stops matching or has failed', async () => {
  const env = await createTestEnv({ controllers: controllers() });
  await env.create(Pod, { metadata: { name: 'orphan', labels }, spec });
  await scaleTo(env, 1);
  expect(await ownedNames(env)).toEqual(['orphan']);

  await env.patch(Pod, 'orphan', { metadata: { labels: { app: 'other' } } });
  await env.settle();
  const [second = ''] = await ownedNames(env);
  expect(await ownedNames(env)).toEqual([expect.stringMatching(/^web-/)]);

  await env.patchStatus(Pod, second, { phase: 'Failed' });
  await env.settle();
  expect(await ownedNames(env)).toHaveLength(2);
  expect(await statusOf(env)).toMatchObject({ replicas: 1 });
});

it('scales down by deleting the Pods that are not ready', async () => {
  const env = await withPods(3);
  const [, ready = ''] = await ownedNames(env);
  await markReady(env, ready);
  await scaleTo(env, 1);

  expect(await ownedNames(env)).toEqual([ready]);
});

it('counts a Pod as available once it has been ready for minReadySeconds', async () => {
  const env = await withPods(1, 30);
  await markReady(env, (await ownedNames(env))[0] ?? '');
  await env.advance(29_000);
  expect(await statusOf(env)).toMatchObject({ readyReplicas: 1 });
  expect(await statusOf(env)).not.toHaveProperty('availableReplicas');

  await env.advance(1_000);
  expect(await statusOf(env)).toMatchObject({ availableReplicas: 1 });
});

it('reports a refused Pod in a condition, until one is accepted', async () => {
  const env = await createTestEnv({ controllers: controllers() });
  const accept = env.fail({ kind: Pod, code: 403, times: Infinity });
  await scaleTo(env, 10);
  expect(await statusOf(env)).toMatchObject({
    conditions: [{ type: 'ReplicaFailure', reason: 'FailedCreate' }],
  });

  accept();
  await env.settle();
  expect(await statusOf(env)).toEqual({ replicas: 10, fullyLabeledReplicas: 10, observedGeneration: 1 });
});

it('never has a Pod too many, through crashes, stale caches and lost answers', async () => {
  const { faults } = await simulate({
    controllers,
    invariant: async (cluster) => (await cluster.list(Pod)).length <= 4,
    async scenario(env) {
      for (const replicas of [4, 1, 3]) {
        await scaleTo(env, replicas);
        await env.settle();
      }
    },
  });

  expect(faults).toBeGreaterThan(0);
});
