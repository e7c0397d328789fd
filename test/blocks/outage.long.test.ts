import { VirtualClock } from '@kubeactor/testing';
import {
  createSupervisor,
  createSyncer,
  defineController,
  exponentialBackoff,
  retryUpTo,
  tokenBucket,
  watch,
  type RetryOptions,
} from 'kubeactor';
import { ConfigMap } from 'kubeactor/kinds';
import { describe, expect, it } from 'vitest';
import { Gadget } from '../support/gadget.ts';
import { createWorld, recordingLogger } from '../support/world.ts';
import { boom, gapsOf } from './rig.ts';

const OUTAGE_MS = 30_000;
const logger = { ...recordingLogger([]), error: () => undefined };
const namesOf = (count: number): string[] => Array.from({ length: count }, (_, index) => `k${index}`);

/** A supervisor whose keys have all just failed, and go on failing while `isBroken` says so. */
async function failing(count: number, retry?: RetryOptions) {
  const clock = new VirtualClock();
  const keys = namesOf(count);
  const passes: { key: string; atMs: number }[] = [];
  const converged = new Set<string>();
  const world = { isBroken: (_key: string): boolean => true };
  const supervisor = createSupervisor({
    ...{ name: 'keys', clock, logger, retry },
    sync(key) {
      passes.push({ key, atMs: clock.monotonicMs() });
      if (world.isBroken(key)) boom();
      converged.add(key);
    },
  });
  const wakeAll = async (): Promise<void> => {
    for (const key of keys) supervisor.enqueue(key);
    await clock.advance(0);
  };
  await supervisor.start();
  await wakeAll();
  return { clock, supervisor, world, passes, converged, wakeAll };
}

describe('after an outage, all keys converge within its own length', () => {
  it('though a ConfigMap that they watch changed 300 times', async () => {
    const { user, start, advance } = createWorld([Gadget]);
    const names = namesOf(100);
    for (const name of names) await user.create(Gadget, name, { spec: {} });
    await user.create(ConfigMap, 'shared');
    const converged = new Set<string>();
    let isDown = true;
    const controller = defineController(Gadget, {
      watches: [watch(ConfigMap, () => names.map((name) => ({ namespace: 'default', name })))],
      reconcile: (_gadget, { key }) => void (isDown ? boom() : converged.add(key)),
    });
    await start({ controllers: [controller], runtime: { logger } });
    for (let change = 0; change < 300; change++) {
      await user.patch(ConfigMap, 'shared', { data: { change: String(change) } });
      await advance(OUTAGE_MS / 300);
    }

    isDown = false;
    await advance(OUTAGE_MS);
    expect(converged.size).toBe(100);
  });

  it.for([
    { keys: 1, wakes: 40, outageMs: OUTAGE_MS },
    { keys: 150, wakes: 0, outageMs: 1_000 },
    { keys: 1_000, wakes: 3, outageMs: 600_000 },
    { keys: 5_000, wakes: 0, outageMs: OUTAGE_MS },
    { keys: 300, wakes: 20, outageMs: OUTAGE_MS, retry: { limiter: tokenBucket({ qps: 1, burst: 5 }) } },
    { keys: 10, wakes: 20, outageMs: OUTAGE_MS, retry: { backoff: exponentialBackoff({ minMs: 100 }) } },
  ])('with $keys keys, woken $wakes times, for $outageMs ms', async ({ keys, wakes, outageMs, retry }) => {
    const { clock, world, converged, wakeAll } = await failing(keys, retry);
    for (let wake = 0; wake < wakes; wake++) await wakeAll();
    await clock.advance(outageMs);

    world.isBroken = () => false;
    await clock.advance(outageMs);
    expect(converged.size).toBe(keys);
  });

  it('though a third of the keys stay broken', async () => {
    const { clock, world, converged } = await failing(3_000);
    await clock.advance(OUTAGE_MS);
    world.isBroken = (key) => Number(key.slice(1)) % 3 === 0;
    await clock.advance(OUTAGE_MS);
    expect(converged.size).toBe(2_000);
  });
});

describe('while 4,800 keys fail', () => {
  it("retries keep to the limiter's rate, and a key that fails once is not queued behind them", async () => {
    const { clock, supervisor, world, passes, converged } = await failing(4_800);
    await clock.advance(10_000);
    world.isBroken = (key) => key !== 'new' || passes.filter((pass) => pass.key === key).length === 1;
    supervisor.enqueue('new');
    await clock.advance(250);
    expect([...converged]).toEqual(['new']);

    await clock.advance(OUTAGE_MS - 10_250);
    expect(passes.length - 4_801).toBe(100 + (10 * OUTAGE_MS) / 1_000);
  });
});

describe('keys that wait for their turn at the limiter', () => {
  it('all get one, however many newer failures there are', async () => {
    const { clock, supervisor, passes } = await failing(200);
    for (let index = 0; index < 600; index++) {
      supervisor.enqueue(`new${index}`);
      await clock.advance(50);
    }
    const retried = passes.filter(({ key, atMs }) => key.startsWith('k') && atMs > 0);
    expect(new Set(retried.map(({ key }) => key)).size).toBe(200);
  });

  it('share it with another supervisor that has the same limiter', async () => {
    const clock = new VirtualClock();
    const retry = { limiter: tokenBucket({ qps: 10, burst: 1 }) };
    const retries = { a: -100, b: -100 };
    for (const name of ['a', 'b'] as const) {
      const supervisor = createSupervisor({
        name,
        clock,
        logger,
        retry,
        sync: () => (retries[name]++, boom()),
      });
      await supervisor.start();
      for (const key of namesOf(100)) supervisor.enqueue(key);
    }
    await clock.advance(10_000);
    expect(retries.a + retries.b).toBe(101);
    expect(Math.min(retries.a, retries.b)).toBeGreaterThanOrEqual(49);
  });

  it.for(['removed', 'stopped'])('leave no timer when they are %s', async (how) => {
    const { clock, supervisor } = await failing(200);
    await clock.advance(50);
    if (how === 'stopped') await supervisor.stop();
    else for (const key of namesOf(200)) supervisor.remove(key);
    await clock.advance(0);
    expect(clock.pendingTimers).toBe(0);
  });
});

describe('a pass that a signal brought forward', () => {
  it('still counts as a failure', async () => {
    const { clock, supervisor, passes, wakeAll } = await failing(1, { when: retryUpTo(5) });
    for (let wake = 0; wake < 3; wake++) await wakeAll();
    expect(supervisor.snapshot().keys.k0?.retry?.count).toBe(4);
    await clock.advance(OUTAGE_MS);
    expect(passes).toHaveLength(6);
  });

  it("skips no step of a user's own backoff", async () => {
    const waitsMs = [1_000, 7_000, 60_000];
    const backoff = {
      maxRetries: Infinity,
      delayMs: ({ count }: { count: number }) => waitsMs[count] ?? 1e9,
    };
    const { clock, passes, wakeAll } = await failing(1, { backoff });
    await wakeAll();
    await clock.advance(100_000);
    expect(gapsOf(passes.map(({ atMs }) => atMs))).toEqual([0, ...waitsMs]);
  });

  it("keeps the turn that it had at a user's own limiter, which every retry obeys", async () => {
    let turns = 0;
    const { clock, world, passes, wakeAll } = await failing(3, {
      limiter: { reserveMs: () => ++turns * 10_000 },
    });
    for (let wake = 0; wake < 5; wake++) await wakeAll();
    world.isBroken = () => false;
    await clock.advance(OUTAGE_MS);
    expect(passes.slice(18).map(({ atMs }) => atMs)).toEqual([10_000, 20_000, 30_000]);
  });

  it("makes a lone syncer's backoff grow", async () => {
    const clock = new VirtualClock();
    const times: number[] = [];
    const retry = { backoff: exponentialBackoff({ minMs: 1_000 }) };
    const syncer = createSyncer({
      key: 'k',
      clock,
      logger,
      retry,
      sync: () => (times.push(clock.monotonicMs()), boom()),
    });
    syncer.start();
    await clock.advance(0);
    syncer.sync();
    await clock.advance(2_000);
    expect(times).toEqual([0, 0, 2_000]);
  });
});
