import { deferred, type SourceItem } from '@kubeactor/core';
import { Observable, Subject } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { boom, HANG, Rig } from './rig.ts';

const HOUR_MS = 3_600_000;

describe('starting a supervisor', () => {
  it.each([
    [{ name: '' }, /needs a name/],
    [{ sync: undefined }, /pools has no sync function/],
    [{ periodic: { run() {} } }, /pools: periodic needs .* positive period/],
    [{ periodic: { run() {}, periodMs: 0 } }, /pools: periodic needs .* positive period/],
    [{ workers: 0 }, /pools: workers must be/],
    [{ workers: 1.5 }, /pools: workers must be/],
    [{ shutdownTimeoutMs: NaN }, /pools: shutdownTimeoutMs must be/],
    [{ sources: [['a']] }, /pools: everything in sources/],
  ])('refuses %j by name', (options, message) => {
    expect(() => new Rig().supervisor(options as never)).toThrow(message);
  });

  it('runs init, then the wait, and only then the held keys and the periodic function', async () => {
    const rig = new Rig(() => undefined);
    const steps: string[] = [];
    const [init, caches] = [deferred(), deferred()];
    const supervisor = rig.supervisor({
      init: () => (steps.push('init'), init.promise),
      waitFor: () => (steps.push('wait'), caches.promise),
      periodic: { periodMs: HOUR_MS, run: () => steps.push('periodic') },
    });
    supervisor.enqueue('before');
    await rig.advance(10);
    const start = supervisor.start();
    supervisor.enqueue('during');
    await rig.advance(10);
    expect([steps, rig.keys]).toEqual([['init'], []]);
    init.resolve();
    await rig.advance(10);
    expect([steps, rig.keys]).toEqual([['init', 'wait'], []]);
    caches.resolve();
    await start;
    await rig.advance();
    expect([steps, rig.keys]).toEqual([
      ['init', 'wait', 'periodic'],
      ['before', 'during'],
    ]);
    await expect(supervisor.start()).rejects.toThrow(/pools.*already running/);
  });

  it.each([
    ['init throws', { init: boom }, /boom/, 0],
    ['the wait throws', { waitFor: boom }, /boom/, 0],
    [
      'the wait takes 2 minutes',
      { waitFor: () => deferred().promise },
      /pools did not start: after 120 s/,
      120_000,
    ],
  ])('fails, and leaves nothing running, when %s', async (_name, options, message, afterMs) => {
    const rig = new Rig();
    const supervisor = rig.supervisor({ ...options, periodic: { periodMs: 1, run: boom } });
    supervisor.enqueue('a');
    await expect(rig.clock.wait(supervisor.start())).rejects.toThrow(message);
    expect([rig.clock.monotonicMs(), rig.clock.pendingTimers]).toEqual([afterMs, 0]);
    expect([supervisor.snapshot().state, rig.calls, rig.logs]).toEqual(['stopped', [], []]);
  });

  it.each(['init', 'waitFor'])('is cancelled by a stop during %s', async (step) => {
    const rig = new Rig();
    const signals: AbortSignal[] = [];
    const hang = ({ signal }: { signal: AbortSignal }) => (signals.push(signal), deferred().promise);
    const supervisor = rig.supervisor({ [step]: hang });
    const start = supervisor.start();
    await rig.advance();
    await Promise.all([supervisor.stop(), expect(start).rejects.toThrow(/stopped first/)]);
    expect([signals[0]?.aborted, rig.clock.pendingTimers]).toEqual([true, 0]);
  });
});

describe('the periodic function', () => {
  it('runs at once, then a period after each end, beside busy workers and despite its errors', async () => {
    const rig = new Rig();
    const starts: number[] = [];
    const run = async () => {
      starts.push(rig.clock.monotonicMs());
      await new Promise<void>((resolve) => rig.clock.after(30, resolve));
      boom();
    };
    await rig.running(['a'], { workers: 1, periodic: { periodMs: 100, run } });
    await rig.advance(300);
    expect([starts, rig.times]).toEqual([[0, 130, 260], [0]]);
    expect(rig.logged(/periodic function failed/)).toMatchObject(Array(3).fill({ error: 'boom' }));
  });

  it('is waited for, aborted and named by a stop, and never overlaps itself after a restart', async () => {
    const rig = new Rig();
    const signals: AbortSignal[] = [];
    const end = deferred();
    const supervisor = await rig.running([], {
      periodic: { periodMs: 100, run: ({ signal }) => (signals.push(signal), end.promise) },
    });
    expect(await rig.clock.wait(supervisor.stop())).toEqual({ stuck: ['pools:periodic'] });
    await supervisor.start();
    await rig.advance(1_000);
    expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
    end.resolve();
    await rig.advance(100);
    expect(signals).toHaveLength(2);
  });
});

describe('a source', () => {
  it('adds and removes keys until the stop, and a bad item costs only itself', async () => {
    const rig = new Rig();
    const source = new Subject<SourceItem<number>>();
    const supervisor = await rig.running([], { sources: [source] });
    for (const item of ['a', '', { key: 'b', value: 1 }, 'c', { key: 'c', remove: true }]) source.next(item);
    await rig.advance();
    expect(rig.calls).toMatchObject([{ key: 'a' }, { key: 'b', value: 1 }]);
    expect(rig.logged(/Skipped an item/)).toHaveLength(1);
    void supervisor.stop();
    expect(source.observed).toBe(false);
  });

  it('that throws as it closes does not break the stop', async () => {
    const rig = new Rig();
    const supervisor = await rig.running(['a'], { sources: [new Observable<string>(() => boom)] });
    const stop = supervisor.stop();
    await rig.last.succeed();
    expect(await stop).toEqual({ stuck: [] });
    expect(rig.logged(/source failed to close/)).toHaveLength(1);
  });
});

describe('stopping a supervisor', () => {
  it('lets the pass under way finish, and starts no other', async () => {
    const rig = new Rig(({ key }) =>
      key === 'failing' ? boom() : key === 'later' ? { requeueAfterMs: 9 } : HANG,
    );
    const supervisor = await rig.running(['failing', 'later', 'busy', 'queued'], { workers: 1 });
    supervisor.enqueue('busy');
    const stop = supervisor.stop();
    supervisor.enqueue('late');
    await rig.advance(19_999);
    expect([supervisor.snapshot().state, rig.last.signal.aborted]).toEqual(['shuttingDown.finishing', false]);
    await expect(supervisor.start()).rejects.toThrow(/shutting down/);
    await rig.last.succeed({ requeue: true });
    expect(await stop).toEqual({ stuck: [] });
    expect(rig.keys).toEqual(['failing', 'later', 'busy']);
    expect([rig.clock.pendingTimers, rig.liveSyncers, supervisor.snapshot().queued]).toEqual([0, [], 0]);
  });

  it('aborts after 20 s, and 5 s later names the keys that ignored it', async () => {
    const rig = new Rig();
    const supervisor = await rig.running(['deaf', 'obedient']);
    const stop = supervisor.stop();
    await rig.advance(20_000);
    expect(String(rig.last.signal.reason)).toMatch(/obedient.*shutdown deadline/);
    await rig.last.fail(rig.last.signal.reason);
    expect(await rig.clock.wait(stop)).toEqual({ stuck: ['deaf'] });
    expect([rig.clock.monotonicMs(), rig.clock.pendingTimers]).toEqual([25_000, 0]);
    expect(rig.logs.filter(({ level }) => level !== 'debug')).toMatchObject([{ keys: ['deaf'] }]);
  });

  it('and starting it again does not overlap a pass that ignored the stop', async () => {
    const rig = new Rig();
    const supervisor = await rig.running(['a']);
    await rig.clock.wait(supervisor.stop());
    await supervisor.start();
    supervisor.enqueue('a');
    await rig.advance(HOUR_MS);
    expect(rig.calls).toHaveLength(1);
    await rig.last.succeed();
    expect(rig.calls).toHaveLength(2);
  });

  it('with drain finishes the queued and signalled keys, however long that takes, and nothing new', async () => {
    const rig = new Rig();
    const supervisor = await rig.running(['a', 'b', 'c'], { workers: 1 });
    supervisor.enqueue('a');
    const stop = supervisor.stop({ drain: true });
    supervisor.enqueue('late');
    for (let passes = 0; passes < 4; passes++) {
      await rig.advance(15_000);
      expect(rig.last.signal.aborted).toBe(false);
      await rig.last.succeed({ requeue: true });
    }
    expect(rig.keys).toEqual(['a', 'b', 'c', 'a']);
    expect(await stop).toEqual({ stuck: [] });
    expect([rig.clock.pendingTimers, rig.liveSyncers]).toEqual([0, []]);
  });

  it('with drain gives up on a queue that has not moved for 20 s', async () => {
    const rig = new Rig();
    const supervisor = await rig.running(['a', 'b'], { workers: 1 });
    expect(await rig.clock.wait(supervisor.stop({ drain: true }))).toEqual({ stuck: ['a'] });
    expect(rig.clock.monotonicMs()).toBe(25_000);
  });
});
