import {
  createActor,
  type Actor,
  type AnyActorRef,
  type AnyStateMachine,
  type EventObject,
  type InputFrom,
  type InspectionEvent,
  type StateValue,
} from 'xstate';
import type { Cancel, Clock } from './clock.ts';
import type { ActorPlace, Runtime } from './runtime.ts';

type Scheduler = AnyActorRef['system']['scheduler'];

interface Timer {
  readonly source: AnyActorRef;
  readonly id: string | undefined;
  readonly cancel: Cancel;
}

/**
 * The delayed events of one XState system, on a Clock. A delay of Infinity sets no timer. XState's own scheduler
 * files each timer under a new property name, which costs about as much as all the rest of a pass.
 */
class ClockScheduler implements Scheduler {
  readonly #clock: Clock;
  /** A list is enough: each key has its own system, with a timer or two. */
  #timers: Timer[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  schedule(
    source: AnyActorRef,
    target: AnyActorRef,
    event: EventObject,
    delayMs: number,
    id: string | undefined,
  ): void {
    if (delayMs === Infinity) return;
    const cancel = this.#clock.after(Math.max(0, delayMs), () => {
      this.#timers = this.#timers.filter((timer) => timer.cancel !== cancel);
      target.send(event);
    });
    this.#timers = [...this.#timers, { source, id, cancel }];
  }

  cancel(source: AnyActorRef, id: string): void {
    this.#cancelWhere((timer) => timer.source === source && timer.id === id);
  }

  cancelAll(source: AnyActorRef): void {
    this.#cancelWhere((timer) => timer.source === source);
  }

  #cancelWhere(isMeant: (timer: Timer) => boolean): void {
    if (this.#timers.length === 0) return;
    for (const timer of this.#timers) if (isMeant(timer)) timer.cancel();
    this.#timers = this.#timers.filter((timer) => !isMeant(timer));
  }
}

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
  actor.system.scheduler = new ClockScheduler(runtime.clock);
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
