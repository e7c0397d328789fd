import { VirtualClock } from '@kubeactor/testing';
import {
  createSupervisor,
  createSyncer,
  defineController,
  defineSingleton,
  exponentialBackoff,
  jitteredBackoff,
  retryNever,
  tokenBucket,
  type Controller,
} from 'kubeactor';
import { describe, expect, it } from 'vitest';
import { Gadget } from '../support/gadget.ts';
import { createWorld, recordingLogger, type LogLine } from '../support/world.ts';

const warningsIn = (logs: LogLine[]): string[] =>
  logs.filter(({ level }) => level === 'warn').map(({ message }) => message);

/** Runs a controller over two Gadgets. */
async function run(controller: Controller) {
  const world = createWorld([Gadget]);
  for (const name of ['a', 'b']) await world.user.create(Gadget, name, { spec: {} });
  return { ...world, ...(await world.start({ controllers: [controller] })) };
}

describe('a result that asks for a requeue in the wrong words', () => {
  it.for([
    [{ requeueAfter: 5_000 }, /"requeueAfter".*requeueAfterMs/],
    [{ RequeueAfter: 5_000 }, /"RequeueAfter".*requeueAfterMs/],
    [{ requeue: true, requeueAfterSeconds: 5 }, /"requeueAfterSeconds".*requeueAfterMs/],
    [{ retryInMs: 5_000 }, /"retryInMs".*requeueAfterMs/],
    [{ reque: true }, /"reque".*requeue: true/],
    [{ requeue: 5_000 }, /requeue.*not true or false.*requeueAfterMs/],
    [5_000, /a number.*requeueAfterMs/],
  ] as const)('is warned of once: %j', async ([result, warning]) => {
    const { logs } = await run(defineController(Gadget, { reconcile: () => result as never }));
    expect(warningsIn(logs).filter((line) => !line.includes('paced'))).toEqual([
      expect.stringMatching(warning),
    ]);
    expect(logs.find(({ level }) => level === 'warn')).toMatchObject({
      controller: 'gadget',
      key: 'default/a',
    });
  });

  it('is warned of in finalize, in a singleton and in a lone syncer', async () => {
    const wrong = () => ({ requeueAfter: 5_000 }) as never;
    const finalized = await run(defineController(Gadget, { reconcile() {}, finalize: wrong }));
    await finalized.user.delete(Gadget, 'a');
    await finalized.advance();
    const { logs } = await run(defineSingleton({ name: 'one', watches: [Gadget], reconcile: wrong }));
    const clock = new VirtualClock();
    createSyncer({ key: 'k', sync: wrong, clock, logger: recordingLogger(logs) }).start();
    await clock.advance(0);
    expect(warningsIn([...finalized.logs, ...logs])).toEqual(
      Array(3).fill(expect.stringContaining('requeueAfterMs')),
    );
  });

  it.for([{}, { requeue: false, requeueAfterMs: undefined }, { kind: 'ConfigMap', metadata: {}, data: {} }])(
    'is not seen in %j',
    async (result) => {
      const { logs } = await run(defineController(Gadget, { reconcile: () => result as never }));
      expect(warningsIn(logs)).toEqual([]);
    },
  );
});

describe('a misspelt option', () => {
  const sync = (): void => undefined;
  const warningsOf = (create: (options: never) => unknown, options: object): string[] => {
    const logs: LogLine[] = [];
    create({ sync, clock: new VirtualClock(), logger: recordingLogger(logs), ...options } as never);
    return warningsIn(logs);
  };

  it.for([
    [{ timeout: 5 }, 'timeoutMs'],
    [{ retry: { backOff: exponentialBackoff() } }, 'backoff'],
    [{ retry: { backoff: exponentialBackoff({ max: 9 } as never) } }, 'maxMs'],
    [{ retry: { backoff: jitteredBackoff({ maxRetry: 9 } as never) } }, 'maxRetries'],
    [{ retry: { limiter: tokenBucket({ QPS: 9 } as never) } }, 'qps'],
  ] as const)('of a supervisor or a syncer names the right spelling (%#)', ([options, meant]) => {
    const expected = [expect.stringContaining(`Did you mean ${meant}?`)];
    expect(warningsOf(createSupervisor, { name: 'n', ...options })).toEqual(expected);
    expect(warningsOf(createSyncer, { key: 'k', ...options })).toEqual(expected);
  });

  it("of a supervisor's periodic function, or of a controller's retry, does too", async () => {
    const periodic = { periodMs: 1, run: sync, jitter: 1 };
    expect(warningsOf(createSupervisor, { name: 'n', periodic })).toEqual([
      expect.stringContaining('"jitter"'),
    ]);
    const { logs } = await run(
      defineController(Gadget, { reconcile() {}, retry: { limitter: tokenBucket() } as never }),
    );
    expect(warningsIn(logs)).toEqual([expect.stringMatching(/gadget.*"limitter".*Did you mean limiter\?/)]);
  });

  it('is not found among the real ones', () => {
    const retry = {
      when: retryNever,
      backoff: jitteredBackoff({ maxRetries: 1 }),
      limiter: tokenBucket({ burst: 1 }),
    };
    const options = { retry, timeoutMs: 1, onFailure: sync, random: Math.random, logLevel: 'info' };
    expect(warningsOf(createSupervisor, { name: 'n', workers: 1, sources: [], ...options })).toEqual([]);
    expect(warningsOf(createSyncer, { key: 'k', ...options })).toEqual([]);
  });
});

describe("an error's causes", () => {
  const refused = (host: string): Error => new Error(`connect ECONNREFUSED ${host}`);
  const loop = new Error('round');
  loop.cause = new Error('and round', { cause: loop });

  it.for([
    [new TypeError('fetch failed', { cause: refused('a') }), 'fetch failed (cause: connect ECONNREFUSED a)'],
    [
      new TypeError('fetch failed', { cause: new AggregateError([refused('a'), refused('b')]) }),
      'fetch failed (cause: AggregateError (errors: connect ECONNREFUSED a; connect ECONNREFUSED b))',
    ],
    [
      new AggregateError(
        [...'abcdefg'].map((text) => new Error(text)),
        'All failed',
      ),
      'All failed (errors: a; b; c; d; e; and 2 more)',
    ],
    [
      new Error('Cannot sync: why', { cause: new Error('why', { cause: new Error('deep') }) }),
      'Cannot sync: why (cause: deep)',
    ],
    [new Error('Denied', { cause: { password: 'hunter2' } }), 'Denied'],
    [new Error('Denied', { cause: 'hunter2' }), 'Denied'],
    [new Error('No bucket', { cause: { message: 'not found' } }), 'No bucket (cause: not found)'],
    [loop, 'round (cause: and round)'],
  ] as const)('are in the log, the Event and the snapshot (%#)', async ([error, text]) => {
    const { logs, user, manager, passes } = await run(
      defineController(Gadget, { retry: { when: retryNever }, reconcile: () => Promise.reject(error) }),
    );
    expect(logs.find(({ level }) => level === 'error')?.error).toBe(text);
    expect((await user.events())[0]?.message).toBe(`${text} (will not retry)`);
    expect(manager.snapshot().controllers.gadget?.keys['default/a']?.lastError).toBe(text);
    expect(passes[0]?.error).toBe(text);
  });
});
