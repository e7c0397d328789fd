import { assertEvent, assign, enqueueActions, setup, type AnyActorRef } from 'xstate';

export interface RetryContext {
  readonly host: RetryHost | undefined;
  readonly syncer: AnyActorRef | undefined;
  /** Failures in a row. */
  readonly count: number;
  /** The first of them, by the monotonic clock. */
  readonly startedAtMs: number;
  /** The last wait that the backoff chose. */
  readonly lastDelayMs: number;
  /** That wait, or the key's turn at the limiter if that is later. */
  readonly waitMs: number;
}

/** The retry policy, and where failures are reported. None of its methods throws. */
export interface RetryHost {
  readonly maxRetries: number;
  nowMs(): number;
  allows(error: unknown, history: RetryContext): boolean;
  plan(history: RetryContext): Pick<RetryContext, 'lastDelayMs' | 'waitMs'>;
  /** `waitMs` is absent when no retry will follow. */
  report(error: unknown, waitMs?: number): void;
}

export type RetryEvent =
  | { type: 'START' }
  | { type: 'FAILED'; error: unknown }
  | { type: 'ATTEMPT' }
  | { type: 'FORGET' }
  | { type: 'STOP' };

type Verdict = 'RETRY_DUE' | 'RETRIES_SPENT' | 'RETRY_REFUSED';

const tell = (verdict: Verdict) => ({ type: 'tellSyncer', params: verdict }) as const;

/** One failing key's retries. Its syncer spawns it at the first failure. With no host, it allows every retry. */
export const retryMachine = setup({
  types: {
    context: {} as RetryContext,
    events: {} as RetryEvent,
    input: {} as { host?: RetryHost | undefined; syncer?: AnyActorRef } | undefined,
  },
  guards: {
    isRefused: ({ context, event }) =>
      event.type === 'FAILED' && context.host?.allows(event.error, context) === false,
    isSpent: ({ context }) => context.count >= (context.host?.maxRetries ?? Infinity),
  },
  delays: { backoff: ({ context }) => context.waitMs },
  actions: {
    beginCount: assign(({ context }) => ({ count: 0, startedAtMs: context.host?.nowMs() ?? 0 })),
    countFailure: assign({ count: ({ context }) => context.count + 1 }),
    planWait: assign(({ context }) => context.host?.plan(context) ?? {}),
    reportRetry: ({ context, event }) => {
      assertEvent(event, 'FAILED');
      context.host?.report(event.error, context.waitMs);
    },
    reportNoRetry: ({ context, event }) => {
      assertEvent(event, 'FAILED');
      context.host?.report(event.error);
    },
    tellSyncer: enqueueActions(({ context, enqueue }, type: Verdict) => {
      if (context.syncer) enqueue.sendTo(context.syncer, { type });
    }),
  },
}).createMachine({
  id: 'retry',
  context: ({ input }) => ({
    host: input?.host,
    syncer: input?.syncer,
    count: 0,
    startedAtMs: 0,
    lastDelayMs: 0,
    waitMs: 0,
  }),
  initial: 'stopped',
  states: {
    stopped: {
      description: 'The key has no failure on record.',
      on: { START: { target: 'running', actions: 'beginCount' } },
    },
    running: {
      description: 'The key has failed since it last succeeded.',
      initial: 'attempting',
      on: { FORGET: 'stopped' },
      states: {
        attempting: {
          description: 'A pass is queued or under way.',
          on: {
            FAILED: [
              {
                guard: 'isRefused',
                target: '#retry.stopped',
                actions: ['reportNoRetry', tell('RETRY_REFUSED')],
              },
              {
                guard: 'isSpent',
                target: 'spent',
                actions: ['countFailure', 'reportNoRetry', tell('RETRIES_SPENT')],
              },
              { target: 'waiting', actions: ['planWait', 'countFailure', 'reportRetry'] },
            ],
            STOP: '#retry.shuttingDown',
          },
        },
        waiting: {
          description: 'Waits out the backoff, unless a signal brings the attempt forward.',
          after: { backoff: { target: 'attempting', actions: tell('RETRY_DUE') } },
          on: { ATTEMPT: 'attempting' },
        },
        spent: {
          description: 'No retry is left. Only a signal brings another attempt.',
          on: { ATTEMPT: 'attempting' },
        },
      },
    },
    shuttingDown: {
      description: 'The last attempt is still under way, and will not be retried.',
      on: { FORGET: 'stopped' },
    },
  },
});
