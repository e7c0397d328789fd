import { retryMachine, statusMachine, syncerMachine } from '@kubeactor/core';
import type { AnyActorRef, AnyMachineSnapshot, AnyStateMachine, StateValue } from 'xstate';
import type { ActorView } from '../api.ts';
import { activePaths, chartOf } from '../chart/chart.ts';
import { family, machineOf, type Root } from '../stream/live-actors.ts';

const KEY_MACHINES = new Map<AnyStateMachine, string>([
  [retryMachine, 'Retry manager'],
  [syncerMachine, 'Syncer'],
  [statusMachine, 'Status handler'],
]);

/** Undefined for an actor that is not a machine. */
export function viewOf(actor: AnyActorRef, title?: string): ActorView | undefined {
  const machine = machineOf(actor);
  if (!machine) return undefined;
  const snapshot = actor.getSnapshot() as AnyMachineSnapshot;
  return {
    title: title ?? KEY_MACHINES.get(machine) ?? `Statechart ${machine.id}`,
    chart: chartOf(machine),
    active: activePaths(snapshot.value as StateValue | undefined),
    visited: [],
    isAlive: snapshot.status === 'active',
  };
}

/** A key's machines: the user's first, then the retry manager while there is one, then the other two in any case. */
export function keyViews(
  roots: readonly Root[],
  lastStatechart: ActorView | undefined,
  steps: readonly string[],
): ActorView[] {
  const viewsOf = (isUsers: boolean): ActorView[] =>
    roots
      .filter(({ place }) => (place.role === 'statechart') === isUsers)
      .flatMap(({ actor }) => family(actor))
      .flatMap((actor) => viewOf(actor) ?? []);
  const [statechart = lastStatechart, ...itsChildren] = viewsOf(true);
  const living = viewsOf(false);
  const ours = Array.from(KEY_MACHINES, ([machine, title]) => {
    const absent = { title, chart: chartOf(machine), active: [], visited: [], isAlive: false };
    return living.find((view) => view.title === title) ?? absent;
  });
  return [
    ...(statechart ? [{ ...statechart, visited: steps.flatMap((step) => step.split(' + ')) }] : []),
    ...itsChildren,
    ...ours.filter((view) => view.isAlive || view.title !== KEY_MACHINES.get(retryMachine)),
  ];
}
