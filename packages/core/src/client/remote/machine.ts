import { fromPromise, setup } from 'xstate';

/** What the machine acts on. */
export interface RemoteHost {
  hasRequests(): boolean;
  /** Whether a request has waited long enough to raise a doubt. */
  hasSlowRequest(): boolean;
  /** Rejects if the cluster cannot be reached. */
  probe(signal: AbortSignal): Promise<void>;
  /** Fails the requests under way. */
  reportUnreachable(error: unknown): void;
  reportReachable(): void;
}

export type RemoteEvent = { type: 'START' } | { type: 'STOP' } | { type: 'REQUEST' };

interface RemoteContext {
  readonly host: RemoteHost | undefined;
}

/** Whether a remote cluster answers. While it does not, requests to it fail at once, and so hold no worker. */
export const remoteMachine = setup({
  types: {
    context: {} as RemoteContext,
    events: {} as RemoteEvent,
    input: {} as { host?: RemoteHost } | undefined,
  },
  actors: {
    probe: fromPromise<unknown, RemoteContext>(async ({ input, signal }) => input.host?.probe(signal)),
  },
  guards: {
    hasRequests: ({ context }) => context.host?.hasRequests() === true,
    hasSlowRequest: ({ context }) => context.host?.hasSlowRequest() === true,
  },
  delays: { checkPeriod: 500, probeTimeout: 2_000, retryPeriod: 2_000, retryTimeout: 10_000 },
  actions: {
    reportUnreachable: ({ context, event }) =>
      context.host?.reportUnreachable('error' in event ? event.error : undefined),
    reportReachable: ({ context }) => context.host?.reportReachable(),
  },
}).createMachine({
  id: 'remote',
  context: ({ input }) => ({ host: input?.host }),
  initial: 'stopped',
  states: {
    stopped: {
      description: 'The connection is closed.',
      on: { START: 'running' },
    },
    running: {
      description: 'The connection is open.',
      initial: 'quiet',
      on: { STOP: 'stopped' },
      states: {
        quiet: {
          description: 'No request is under way.',
          on: { REQUEST: 'busy' },
        },
        busy: {
          description: 'Requests are under way, and none is slow.',
          after: {
            checkPeriod: [
              { guard: 'hasSlowRequest', target: 'probing' },
              { guard: 'hasRequests', target: 'busy', reenter: true },
              { target: 'quiet' },
            ],
          },
        },
        probing: {
          description: 'A request is slow. Asks whether the cluster answers at all.',
          invoke: {
            id: 'probe',
            src: 'probe',
            input: ({ context }) => context,
            onDone: 'busy',
            onError: { target: 'unreachable', actions: 'reportUnreachable' },
          },
          after: { probeTimeout: { target: 'unreachable', actions: 'reportUnreachable' } },
        },
        unreachable: {
          description: 'Every request fails at once.',
          initial: 'waiting',
          states: {
            waiting: {
              description: 'Waits before the next probe.',
              after: { retryPeriod: 'probing' },
            },
            probing: {
              description: 'Asks whether the cluster is back.',
              invoke: {
                id: 'retry',
                src: 'probe',
                input: ({ context }) => context,
                onDone: { target: '#remote.running.quiet', actions: 'reportReachable' },
                onError: 'waiting',
              },
              after: { retryTimeout: 'waiting' },
            },
          },
        },
      },
    },
  },
});
