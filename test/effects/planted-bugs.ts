import type { Controller } from 'kubeactor';
import type { TestEnv } from 'kubeactor/testing';
import { addBucket, Bucket, buckets, Cloud, type Step } from './cloud.ts';

export const cloud = new Cloud();

interface PlantedBug {
  readonly name: string;
  readonly faulty: Controller;
  readonly corrected: Controller;
  readonly scenario: (env: TestEnv) => Promise<unknown>;
  readonly replicas?: 2;
  /** The fault that the story must blame. */
  readonly symptom: RegExp;
}

async function addAndDelete(env: TestEnv): Promise<void> {
  await addBucket(env);
  await env.delete(Bucket, 'logs');
}

/** Sound under one leader: whatever was lost, the next pass finds what the last one made. */
const findOrCreate: Step = async ({ metadata: { name } }, ctx) => {
  const found = await ctx.effect('find bucket', () => cloud.find(name), { readOnly: true });
  ctx.setStatus({ id: found ?? (await ctx.effect('create bucket', () => cloud.create(name))) });
};

const ensure: Step = async ({ metadata: { name } }, ctx) => {
  ctx.setStatus({ id: await ctx.effect('ensure bucket', () => cloud.ensure(name)) });
};

const removeByName: Step = ({ metadata: { name } }, ctx) =>
  ctx.effect('remove bucket', () => cloud.remove(name));

export const PLANTED_BUGS: readonly PlantedBug[] = [
  {
    name: 'a duplicate: only the status remembers that the bucket was made',
    faulty: buckets(async ({ metadata: { name }, status }, ctx) => {
      if (!status?.id) ctx.setStatus({ id: await ctx.effect('create bucket', () => cloud.create(name)) });
    }),
    corrected: buckets(findOrCreate),
    scenario: addBucket,
    symptom: /create bucket.*\n.*FAULT .*reports a failure[^]*outside: bucket-2/,
  },
  {
    name: 'a leak: finalize removes only a bucket that the status names',
    faulty: buckets(ensure, async ({ status }, ctx) => {
      const id = status?.id;
      if (id) await ctx.effect('remove bucket', () => cloud.remove(id));
    }),
    corrected: buckets(ensure, removeByName),
    scenario: addAndDelete,
    symptom: /ensure bucket.*\n.*FAULT [^]*outside: bucket-1/,
  },
  {
    name: 'a swallowed error: a removal that fails is only logged',
    faulty: buckets(ensure, (bucket, ctx) =>
      removeByName(bucket, ctx).catch((error: unknown) => ctx.log.warn('Not removed', { error })),
    ),
    corrected: buckets(ensure, removeByName),
    scenario: addAndDelete,
    symptom: /outside world[^]*FAULT .*remove bucket[^]*bucket-1/,
  },
  {
    name: 'a blind retry: a create that reports a failure is sent again, with no look',
    faulty: buckets(async ({ metadata: { name } }, ctx) => {
      const found = await ctx.effect('find bucket', () => cloud.find(name), { readOnly: true });
      const create = () => ctx.effect('create bucket', () => cloud.create(name));
      ctx.setStatus({ id: found ?? (await create().catch(create)) });
    }),
    corrected: buckets((bucket, ctx) => findOrCreate(bucket, ctx).catch(() => findOrCreate(bucket, ctx))),
    scenario: addBucket,
    symptom: /create bucket.*\n.*FAULT .*reports a failure[^]*outside: bucket-2/,
  },
  {
    name: 'cleanup after release: the finalizer is taken off first',
    faulty: buckets(ensure, async (bucket, ctx) => {
      await ctx.patch(Bucket, { name: bucket.metadata.name }, { metadata: { finalizers: [] } });
      await removeByName(bucket, ctx);
    }),
    corrected: buckets(ensure, removeByName),
    scenario: addAndDelete,
    symptom: /FAULT [^]*outside: bucket-1/,
  },
  {
    name: 'two leaders: both look, find nothing, and create',
    faulty: buckets(findOrCreate),
    corrected: buckets(ensure),
    scenario: addBucket,
    replicas: 2,
    symptom: /another replica takes the Lease[^]*bucket-2/,
  },
];
