import type { AnyStateMachine } from 'xstate';
import { chartOf, escapeName, type ChartState, type ChartTransition, type Trigger } from './chart.ts';

type Json = Record<string, unknown>;

const isEmpty = (value: unknown): boolean =>
  value === undefined ||
  value === false ||
  (typeof value === 'object' && Object.keys(value ?? {}).length === 0);

const compact = (fields: Json): Json =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));

const named = (names: readonly string[]): Json[] => names.map((type) => ({ type }));

function configOf(state: ChartState, machineId: string): Json {
  const transitionOf = ({ targets, guard, actions, reenter }: ChartTransition): Json => {
    const ids = targets.map((path) => `#${escapeName(machineId)}${path && `.${path}`}`);
    return compact({
      target: ids.length === 1 ? ids[0] : ids,
      guard: guard && { type: guard },
      actions: named(actions),
      reenter,
    });
  };
  const where = (matches: (trigger: Trigger) => boolean): Json[] =>
    state.transitions.filter(({ trigger }) => matches(trigger)).map(transitionOf);
  const groupedBy = (keyOf: (trigger: Trigger) => string | undefined): Json => {
    const keys = state.transitions.flatMap(({ trigger }) => keyOf(trigger) ?? []);
    return Object.fromEntries(keys.map((key) => [key, where((trigger) => keyOf(trigger) === key)]));
  };
  const invokeOf = ({ id, src }: ChartState['invokes'][number]): Json => {
    const on = (kind: Trigger['kind']): Json[] =>
      where((trigger) => trigger.kind === kind && 'invokeId' in trigger && trigger.invokeId === id);
    return compact({ id, src, onDone: on('onDone'), onError: on('onError'), onSnapshot: on('onSnapshot') });
  };
  return compact({
    description: state.description,
    type: state.type === 'atomic' || state.type === 'compound' ? undefined : state.type,
    history: state.history,
    initial: state.initial,
    entry: named(state.entry),
    exit: named(state.exit),
    invoke: state.invokes.map(invokeOf),
    on: groupedBy((trigger) => (trigger.kind === 'event' ? trigger.type : undefined)),
    after: groupedBy((trigger) => (trigger.kind === 'after' ? trigger.delay : undefined)),
    always: where(({ kind }) => kind === 'always'),
    onDone: where(({ kind }) => kind === 'done'),
    states: Object.fromEntries(state.states.map((child) => [child.name, configOf(child, machineId)])),
  });
}

/** A machine as a plain config, which `createMachine` builds and Stately's editor imports. It holds names only. */
export function toStatelyJson(machine: AnyStateMachine): Record<string, unknown> {
  return { id: machine.id, ...configOf(chartOf(machine).root, machine.id) };
}
