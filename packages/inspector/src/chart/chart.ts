import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition, StateValue } from 'xstate';

export type Trigger =
  | { readonly kind: 'event'; readonly type: string }
  | { readonly kind: 'after'; readonly delay: string }
  | { readonly kind: 'always' | 'done' }
  | { readonly kind: 'onDone' | 'onError' | 'onSnapshot'; readonly invokeId: string };

export interface ChartTransition {
  readonly trigger: Trigger;
  readonly guard: string | undefined;
  readonly actions: readonly string[];
  /** Paths. None for a transition that only runs actions. */
  readonly targets: readonly string[];
  readonly reenter: boolean;
}

export interface ChartState {
  /** As `running.idle`, with the dots of a name escaped as XState escapes them. The root's is empty. */
  readonly path: string;
  readonly name: string;
  readonly type: 'atomic' | 'compound' | 'parallel' | 'final' | 'history';
  readonly history: 'shallow' | 'deep' | undefined;
  readonly description: string | undefined;
  /** The name of the child that is entered first. */
  readonly initial: string | undefined;
  readonly entry: readonly string[];
  readonly exit: readonly string[];
  readonly invokes: readonly { readonly id: string; readonly src: string }[];
  readonly transitions: readonly ChartTransition[];
  readonly states: readonly ChartState[];
}

/** All the transitions from one state to another, as one arrow. */
export interface Arrow {
  readonly from: string;
  readonly to: string;
  readonly labels: readonly string[];
}

export interface Chart {
  readonly root: ChartState;
  readonly arrows: readonly Arrow[];
}

/** What a function's name is when JavaScript took it from the property that held it. */
const ANONYMOUS = new Set(['', 'actions', 'entry', 'exit', 'guard']);

export const escapeName = (name: string): string => name.replace(/[\\.]/g, '\\$&');

const pathOf = (node: AnyStateNode): string => node.path.map(escapeName).join('.');

/** An action's or a guard's name, and never its params. */
function nameOf(implementation: unknown): string {
  if (typeof implementation === 'string') return implementation;
  const { type, name, guards } = implementation as { type?: unknown; name?: unknown; guards?: unknown };
  if (typeof type === 'string') return type.replace(/^xstate\./, '');
  if (typeof implementation !== 'function' || typeof name !== 'string' || ANONYMOUS.has(name))
    return 'inline';
  return Array.isArray(guards) ? `${name}(${guards.map(nameOf).join(', ')})` : name;
}

function triggerOf(node: AnyStateNode, type: string): Trigger {
  const delayed = node.after.find(({ eventType }) => eventType === type);
  if (delayed) return { kind: 'after', delay: String(delayed.delay) };
  if (type === `xstate.done.state.${node.id}`) return { kind: 'done' };
  for (const { id: invokeId } of node.invoke) {
    if (type === `xstate.done.actor.${invokeId}`) return { kind: 'onDone', invokeId };
    if (type === `xstate.error.actor.${invokeId}`) return { kind: 'onError', invokeId };
    if (type === `xstate.snapshot.${invokeId}`) return { kind: 'onSnapshot', invokeId };
  }
  return { kind: 'event', type };
}

function transitionOf(trigger: Trigger, transition: AnyTransitionDefinition): ChartTransition {
  const { guard, actions, target = [], reenter } = transition;
  return {
    trigger,
    guard: guard && nameOf(guard),
    actions: actions.map(nameOf),
    targets: target.map(pathOf),
    reenter,
  };
}

/** A name from `setup`. An actor that is given inline has only a generated one. */
export function sourceName(src: unknown): string {
  return typeof src === 'string' && !src.startsWith('xstate.invoke.') ? src : 'inline';
}

function stateOf(node: AnyStateNode): ChartState {
  // XState adds a `raise` and a `cancel` for each `after` to the node's own lists, but not to its config.
  const declared = (actions: unknown): string[] => [actions ?? []].flat().map(nameOf);
  return {
    path: pathOf(node),
    name: node.key,
    type: node.type,
    history: node.type === 'history' ? node.history || 'shallow' : undefined,
    description: typeof node.description === 'string' ? node.description : undefined,
    initial: node.type === 'compound' ? node.initial.target[0]?.key : undefined,
    entry: declared(node.config.entry),
    exit: declared(node.config.exit),
    invokes: node.invoke.map(({ id, src }) => ({ id, src: sourceName(src) })),
    transitions: [
      ...[...node.transitions].flatMap(([type, all]) =>
        all.map((one) => transitionOf(triggerOf(node, type), one)),
      ),
      ...(node.always ?? []).map((one) => transitionOf({ kind: 'always' }, one)),
    ],
    states: Object.values(node.states).map(stateOf),
  };
}

function labelOf({ trigger, guard }: ChartTransition): string {
  const suffix = guard === undefined ? '' : ` [${guard}]`;
  switch (trigger.kind) {
    case 'event':
      return trigger.type + suffix;
    case 'after':
      return `after ${trigger.delay}${/^\d+$/.test(trigger.delay) ? ' ms' : ''}${suffix}`;
    case 'always':
      return suffix.trim() || 'always';
    default:
      return trigger.kind.replace(/^on/, '').toLowerCase() + suffix;
  }
}

/** A transition that an actor took, as it is drawn: one move for each of its targets. */
export function movesOf(
  taken: AnyTransitionDefinition,
): { from: string; to: string; label: string; isError: boolean }[] {
  const type = String(taken.eventType);
  const trigger: Trigger = type === '' ? { kind: 'always' } : triggerOf(taken.source, type);
  const transition = transitionOf(trigger, taken);
  const [from, label] = [pathOf(taken.source), labelOf(transition)];
  return transition.targets.map((to) => ({ from, to, label, isError: trigger.kind === 'onError' }));
}

function arrowsFrom(state: ChartState): Arrow[] {
  const labels = new Map<string, Set<string>>();
  for (const transition of state.transitions) {
    for (const to of transition.targets)
      labels.set(to, (labels.get(to) ?? new Set<string>()).add(labelOf(transition)));
  }
  const own = Array.from(labels, ([to, texts]) => ({ from: state.path, to, labels: [...texts] }));
  return [...own, ...state.states.flatMap(arrowsFrom)];
}

/** By config, which the copies that `machine.provide` makes have in common. */
const charts = new WeakMap<object, Chart>();

/**
 * A machine's structure: the only view of a definition that leaves the process. It copies names and
 * descriptions, so `context`, `meta`, `input`, `output`, params and the source of functions cannot get out.
 */
export function chartOf(machine: AnyStateMachine): Chart {
  const config = machine.config as object;
  let chart = charts.get(config);
  if (!chart) {
    const root = stateOf(machine.root);
    charts.set(config, (chart = { root, arrows: arrowsFrom(root) }));
  }
  return chart;
}

/** The paths of all the states that a state value makes active. */
export function activePaths(value: StateValue | undefined, prefix = ''): string[] {
  if (typeof value === 'string') return [prefix + escapeName(value)];
  return Object.entries(value ?? {}).flatMap(([name, child]) => {
    const path = prefix + escapeName(name);
    return [path, ...activePaths(child, `${path}.`)];
  });
}
