import {
  createActor,
  type Actor,
  type AnyStateMachine,
  type InputFrom,
  type InspectionEvent,
  type StateValue,
} from 'xstate';
import type { ActorPlace, Runtime } from './runtime.ts';
import { Timers } from './timers.ts';

/**
 * Makes an actor in an XState system of its own, not yet started. XState's `spawn` copies its parent's map
 * of children, and stopping a child scans the system's timers, so children of one parent would cost O(keys).
 */
export function rootActor<M extends AnyStateMachine>(
  runtime: Runtime,
  machine: M,
  input: InputFrom<M>,
  place: ActorPlace,
  onCrash: (error: unknown) => void,
  inspect?: (event: InspectionEvent) => void,
): Actor<M> {
  const actor = createActor<AnyStateMachine>(machine, { input, inspect });
  actor.system.scheduler = new Timers(runtime.clock);
  actor.subscribe({ error: onCrash });
  runtime.observer?.actorCreated?.(actor, place);
  return actor as Actor<M>;
}

/** A state as `running.idle`. It ends at a parallel state. */
export function dotted(value: StateValue): string {
  if (typeof value === 'string') return value;
  const entries = Object.entries(value);
  const [name, child] = entries[0] ?? [];
  if (name === undefined || entries.length > 1) return '';
  const rest = dotted(child ?? '');
  return rest ? `${name}.${rest}` : name;
}
