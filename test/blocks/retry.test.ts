import {
  exponentialBackoff,
  jitteredBackoff,
  retryAlways,
  retryNever,
  retryUpTo,
  TerminalError,
  tokenBucket,
  type RetryOptions,
  type RetryWhen,
} from '@kubeactor/core';
import { describe, expect, it } from 'vitest';
import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';
import { boom, gapsOf, HANG, Rig } from './rig.ts';

const DAY_MS = 86_400_000;

const snapshotOf = (actor: AnyActorRef) => actor.getSnapshot() as AnyMachineSnapshot;
const retryManagers = (rig: Rig): AnyActorRef[] =>
  rig.liveSyncers.flatMap((syncer) =>
    Object.values(snapshotOf(syncer).children as Record<string, AnyActorRef>),
  );

describe('a retry manager', () => {
  it.each(['success', 'refusal', 'removal'])('lives from the first failure until a %s', async (end) => {
    const rig = new Rig();
    const supervisor = await rig.running(['a'], { retry: { when: retryUpTo(1) } });
    expect(retryManagers(rig)).toEqual([]);
    await rig.last.fail();
    const [manager] = retryManagers(rig);
    expect(snapshotOf(manager!).status).toBe('active');
    if (end === 'removal') supervisor.remove('a');
    await rig.advance(5);
    if (end === 'success') await rig.last.succeed();
    if (end === 'refusal') await rig.last.fail();
    expect(snapshotOf(manager!).status).toBe('stopped');
    expect([retryManagers(rig), rig.clock.pendingTimers]).toEqual([[], 0]);
  });

  it('shows the policy the item, the error, the earlier failures and the time of the first', async () => {
    const seen: Parameters<RetryWhen>[] = [];
    const rig = new Rig(boom);
    const supervisor = await rig.running([], { retry: { when: (...args) => seen.push(args) < 3 } });
    await rig.advance(1_000);
    const startedAt = new Date(rig.clock.wallMs());
    supervisor.enqueue('a', 7);
    await rig.advance(DAY_MS);
    expect(seen).toEqual(
      [0, 5, 15].map((elapsedMs, count) => [
        { key: 'a', value: 7 },
        new Error('boom'),
        { count, startedAt, elapsedMs },
      ]),
    );
  });

  it.each([
    ['retryUpTo(5)', retryUpTo(5), 6],
    ['retryUpTo(0)', retryUpTo(0), 1],
    ['retryNever', retryNever, 1],
  ])('under %s gives up, and then starts afresh', async (_name, when, attempts) => {
    const rig = new Rig(boom);
    const supervisor = await rig.running(['a'], { retry: { when } });
    await rig.advance(DAY_MS);
    expect(rig.calls).toHaveLength(attempts);
    supervisor.enqueue('a');
    await rig.advance(DAY_MS);
    expect(rig.calls).toHaveLength(2 * attempts);
  });

  it('never retries a TerminalError, whatever the policy says', async () => {
    const rig = new Rig();
    await rig.running(['a'], { retry: { when: retryAlways } });
    await rig.last.fail(new TerminalError('no'));
    await rig.advance(DAY_MS);
    expect(rig.calls).toHaveLength(1);
  });

  it('serves a signal that came during a pass whose retry is refused', async () => {
    const rig = new Rig();
    const supervisor = await rig.running(['a'], { retry: { when: retryNever } });
    supervisor.enqueue('a');
    await rig.last.fail();
    expect(rig.calls).toHaveLength(2);
    expect(retryManagers(rig)).toEqual([]);
  });

  it.each<[string, RetryOptions]>([
    ['a policy that throws', { when: boom }],
    ['an async policy', { when: (() => Promise.reject(new Error('boom'))) as never }],
    ['a backoff that throws', { backoff: { maxRetries: 9, delayMs: boom } }],
    ['a backoff that gives NaN', { backoff: { maxRetries: 9, delayMs: () => NaN } }],
    ['a limiter that throws', { limiter: { reserveMs: boom } }],
  ])('logs %s, and keeps the key', async (_name, retry) => {
    const rig = new Rig();
    await rig.running(['a'], { retry });
    await rig.last.fail();
    await rig.advance(1_000);
    expect(rig.calls).toHaveLength(2);
    expect(rig.logged(/retry policy failed/)).toHaveLength(1);
  });

  it.each([
    [retryNever, /retry must be an object/],
    [exponentialBackoff(), /retry must be an object/],
    [{ when: 5 }, /retry.when must be a function/],
    [{ backoff: exponentialBackoff }, /retry.backoff needs/],
    [{ limiter: tokenBucket }, /retry.limiter needs/],
  ])('is not built from options that cannot work (%#)', (retry, message) => {
    expect(() => new Rig().supervisor({ retry: retry as never })).toThrow(message);
    expect(() => new Rig().syncer({ retry: retry as never })).toThrow(message);
  });

  it('refuses numbers that cannot work', () => {
    expect(() => exponentialBackoff({ minMs: 0 })).toThrow(/minMs must be a number above zero/);
    expect(() => jitteredBackoff({ minMs: 9, maxMs: 1 })).toThrow(/maxMs \(1\) is below minMs \(9\)/);
    expect(() => retryUpTo(NaN)).toThrow(/zero or more/);
    expect(() => tokenBucket({ qps: -1 })).toThrow(/qps must be/);
  });
});

describe("a supervisor's default", () => {
  it('doubles from 5 ms to 1,000 s, and never gives up', async () => {
    const rig = new Rig(boom);
    await rig.running(['a']);
    await rig.advance(DAY_MS);
    const gaps = gapsOf(rig.times);
    expect(gaps.length).toBeGreaterThan(100);
    expect(gaps).toEqual(gaps.map((_gap, earlier) => Math.min(5 * 2 ** earlier, 1_000_000)));
  });

  it('lets 100 retries through at once and then 10 a second, across keys, and refills', async () => {
    const rig = new Rig(({ atMs }) => (atMs % 60_000 === 0 ? boom() : undefined));
    const keys = Array.from({ length: 103 }, (_, index) => `k${index}`);
    const supervisor = await rig.running([]);
    for (const fromMs of [0, 60_000]) {
      for (const key of keys) supervisor.enqueue(key);
      await rig.advance(60_000);
      expect(rig.times.slice(-103).map((atMs) => atMs - fromMs)).toEqual([
        ...Array<number>(100).fill(5),
        100,
        200,
        300,
      ]);
    }
  });
});

describe('a backoff beside a limiter', () => {
  it("keeps the supervisor's bucket, unless another is given", async () => {
    const rig = new Rig(boom);
    const keys = Array.from({ length: 101 }, (_, index) => `k${index}`);
    await rig.running(keys, { retry: { backoff: exponentialBackoff({ maxRetries: 1 }) } });
    await rig.advance(1_000);
    expect(rig.times.slice(-2)).toEqual([5, 100]);
  });

  it("grows from its own last wait, and not from the limiter's", async () => {
    const rig = new Rig(boom, () => 0.5);
    const turnsMs = [60_000];
    rig.syncer({ retry: { limiter: { reserveMs: () => turnsMs.shift() ?? 0 } } }).start();
    await rig.advance(70_000);
    expect(gapsOf(rig.times)).toEqual([60_000, 7_500]);
  });
});

describe("a lone syncer's default", () => {
  async function waitsWith(random: number): Promise<number[]> {
    const rig = new Rig(boom, () => random);
    rig.syncer().start();
    await rig.advance(DAY_MS);
    return gapsOf(rig.times);
  }

  it('waits 5 s, then the last wait times one to two, up to 600 s, for 15 retries', async () => {
    const grown = Array.from({ length: 15 }, (_, index) => Math.min(600_000, 5_000 * 1.5 ** index));
    expect(await waitsWith(0.5)).toEqual(grown);
    expect(await waitsWith(0)).toEqual(Array<number>(15).fill(5_000));
  });

  it('never waits less than 5 s', () => {
    expect(jitteredBackoff().delayMs({ count: 1, lastDelayMs: 1_000 }, () => 0.5)).toBe(5_000);
  });

  it('schedules retries again after a success', async () => {
    const rig = new Rig(({ nth }) => (nth === 17 ? undefined : boom()));
    const syncer = rig.syncer();
    syncer.start();
    for (const attempts of [16, 17, 33]) {
      await rig.advance(DAY_MS);
      expect(rig.calls).toHaveLength(attempts);
      syncer.sync();
    }
  });
});

describe('a key that waits for its retry', () => {
  it('holds no worker', async () => {
    const rig = new Rig(({ key }) => (key === 'bad' ? boom() : undefined));
    const supervisor = await rig.running(['bad', 'good'], { workers: 1 });
    expect([rig.keys, rig.times]).toEqual([
      ['bad', 'good'],
      [0, 0],
    ]);
    expect(supervisor.snapshot()).toMatchObject({ busy: 0, keys: { bad: { state: 'running.backingOff' } } });
  });

  it.each(['during the pass', 'during the backoff'])(
    'does not come back if it was removed %s',
    async (when) => {
      const rig = new Rig();
      const supervisor = await rig.running(['a']);
      if (when === 'during the pass') supervisor.remove('a');
      await rig.last.fail();
      if (when === 'during the backoff') supervisor.remove('a');
      await rig.advance(DAY_MS);
      expect([rig.keys, supervisor.snapshot().keys]).toEqual([['a'], {}]);
    },
  );
});

describe("a key's value", () => {
  const pairs = (rig: Rig) => rig.calls.map(({ key, value }) => [key, value]);

  it('replaces one that waits, and keeps its place', async () => {
    const rig = new Rig(({ key }) => (key === 'first' ? HANG : undefined));
    const supervisor = await rig.running(['first'], { workers: 1 });
    supervisor.enqueue('a', 1);
    supervisor.enqueue('b', 1);
    supervisor.enqueue('a', 0);
    await rig.last.succeed();
    expect(pairs(rig).slice(1)).toEqual([
      ['a', 0],
      ['b', 1],
    ]);
  });

  it('is not overwritten by the retry of an older one', async () => {
    const rig = new Rig();
    const supervisor = await rig.running([]);
    supervisor.enqueue('a', 'old');
    await rig.advance();
    supervisor.enqueue('a', 'new');
    await rig.last.fail();
    await rig.last.fail();
    await rig.advance(10);
    expect(rig.calls.map(({ value }) => value)).toEqual(['old', 'new', 'new']);
  });

  it('lasts until the key is removed', async () => {
    const rig = new Rig(() => undefined);
    const supervisor = await rig.running([], { maxIdleKeys: 0 });
    for (const value of [1, undefined]) {
      supervisor.enqueue('a', value);
      await rig.advance();
    }
    supervisor.remove('a');
    supervisor.enqueue('a');
    await rig.advance();
    expect(rig.calls.map(({ value }) => value)).toEqual([1, 1, undefined]);
  });
});
