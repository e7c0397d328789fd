import { ApiError } from '@kubeactor/core';
import { OWN_MACHINES, type OwnMachineName } from '@kubeactor/inspector';
import { Pod } from 'kubeactor/kinds';
import { describe, expect, it } from 'vitest';
import { createMachine, type AnyMachineSnapshot, type AnyStateMachine, type AnyStateNode } from 'xstate';
import { getAdjacencyMap, getStateNodes } from 'xstate/graph';

type Fields = Record<string, unknown>;

interface Walk {
  /** What the host's methods may answer, and what an event may carry. Each is tried at every step. */
  readonly answers?: Record<string, readonly unknown[]>;
  readonly payloads?: Record<string, readonly unknown[]>;
  /** The part of the context that guards read, made finite. */
  readonly memory?: (context: Record<string, number>) => unknown;
}

function combinations(choices: Record<string, readonly unknown[]> = {}): Fields[] {
  return Object.entries(choices).reduce<Fields[]>(
    (partial, [name, values]) =>
      partial.flatMap((fields) => values.map((value) => ({ ...fields, [name]: value }))),
    [{}],
  );
}

const nodesOf = ({ root }: AnyStateMachine): AnyStateNode[] => getStateNodes(root);

/** The states and transitions that no sequence of events and answers reaches, under the machine's own guards. */
function unreachable(machine: AnyStateMachine, { answers = {}, payloads, memory }: Walk = {}): string[] {
  const left = new Map<unknown, string>();
  for (const node of [machine.root, ...nodesOf(machine)]) {
    left.set(node, node.id);
    for (const [type, transitions] of node.transitions)
      transitions.forEach((transition, index) => left.set(transition, `${node.id} on ${type} [${index}]`));
  }

  let answered: Fields = {};
  const methods = Object.keys(answers).map((name) => [name, () => answered[name]]);
  const asked = Object.fromEntries(methods) as Fields;
  const host = { timings: {}, timing: asked, maxRetries: 2, ...asked };
  const events = machine.events.flatMap((type: string) =>
    combinations(payloads).flatMap((payload) =>
      combinations(answers).map((given) => ({ type, ...payload, given })),
    ),
  );
  const graph = getAdjacencyMap(machine, {
    input: { host },
    events,
    serializeState: ({ value, context }: AnyMachineSnapshot) =>
      JSON.stringify([value, memory?.(context as Record<string, number>)]),
    filterEvents(snapshot: AnyMachineSnapshot, event: (typeof events)[number]) {
      answered = event.given;
      const taken = machine.getTransitionData(snapshot, event);
      for (const transition of taken) left.delete(transition);
      return taken.length > 0;
    },
  });
  for (const { state } of Object.values(graph)) {
    for (const node of (state as AnyMachineSnapshot)._nodes) left.delete(node);
  }
  return [...left.values()];
}

const EITHER = [true, false];
const failure = { error: [new Error('boom')] };
const expired = new ApiError({ verb: 'watch', type: Pod }, { code: 410 });

const WALKS: Record<OwnMachineName, Walk> = {
  syncer: {
    answers: { retryHost: [undefined] },
    memory: ({ retry, requeues = 0 }) => [Boolean(retry), Math.min(requeues, 10)],
  },
  retry: {
    answers: { allows: EITHER, nowMs: [0], plan: [{}], mustQueue: EITHER, growsOnSignal: EITHER },
    memory: ({ count = 0 }) => Math.min(count, 2),
  },
  supervisor: {
    answers: { holdsPeriodic: EITHER, isBusy: EITHER, hasQueue: EITHER },
    payloads: failure,
  },
  status: {
    answers: { hasWaiting: EITHER, random: [0] },
    memory: ({ conflicts }) => conflicts,
  },
  informer: {
    answers: { patienceMs: [0, 1], backoffMs: [1], isKindMissing: EITHER },
    payloads: { error: [...failure.error, expired], output: EITHER },
  },
  remote: { answers: { hasRequests: EITHER, hasSlowRequest: EITHER } },
  webhook: { payloads: failure, memory: ({ haveControllersStopped }) => haveControllersStopped },
  coordinator: {
    answers: { nowMs: [0, 20], pauseMs: [1], needsRefresh: EITHER },
    payloads: { output: [undefined, 10] },
  },
};

describe.each(Object.entries(OWN_MACHINES))('the %s machine', (name, machine) => {
  it('can reach every state and take every transition', () => {
    expect(unreachable(machine, WALKS[name as OwnMachineName])).toEqual([]);
  });

  it('describes every state', () => {
    expect(nodesOf(machine).flatMap(({ id, description }) => (description ? [] : [id]))).toEqual([]);
  });
});

it.each(['supervisor', 'syncer', 'retry', 'status', 'webhook'] as const)(
  'the %s machine has the three top-level states',
  (name) => {
    expect(Object.keys(OWN_MACHINES[name].states)).toEqual(['stopped', 'running', 'shuttingDown']);
  },
);

it('the walk finds a state that nothing leads to, and a transition that another hides', () => {
  const machine = createMachine({
    id: 'm',
    initial: 'a',
    states: { a: { on: { GO: [{ guard: () => true, target: 'b' }, { target: 'c' }] } }, b: {}, c: {} },
  });
  expect(unreachable(machine)).toEqual(['m.a on GO [1]', 'm.c']);
});
