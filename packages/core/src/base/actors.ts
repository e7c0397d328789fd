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

/** Names a system's actors, so that a timer can outlive the actor that set it and reach its successor. */
export interface Addresses<Address = string> {
  addressOf(actor: AnyActorRef): Address;
  deliver(address: Address, event: EventObject): void;
}

const DIRECT: Addresses<AnyActorRef> = {
  addressOf: (actor) => actor,
  deliver: (actor, event) => actor.send(event),
};

interface Timer {
  readonly source: unknown;
  readonly id: string | undefined;
  readonly cancel: Cancel;
}

/**
 * The delayed events of one XState system, on a Clock. A delay of Infinity sets no timer. XState's own scheduler
 * files each timer under a new property name, which costs about as much as all the rest of a pass.
 */
export class ClockScheduler implements Scheduler {
  readonly #clock: Clock;
  readonly #addresses: Addresses<unknown>;
  /** A list is enough: each key has its own system, with a timer or two. */
  #timers: Timer[] = [];

  constructor(clock: Clock, addresses: Addresses<unknown> = DIRECT) {
    this.#clock = clock;
    this.#addresses = addresses;
  }

  schedule(
    source: AnyActorRef,
    target: AnyActorRef,
    event: EventObject,
    delayMs: number,
    id: string | undefined,
  ): void {
    if (delayMs === Infinity) return;
    const address = this.#addresses.addressOf(target);
    const cancel = this.#clock.after(Math.max(0, delayMs), () => {
      this.#timers = this.#timers.filter((timer) => timer.cancel !== cancel);
      this.#addresses.deliver(address, event);
    });
    this.#timers = this.#timers.concat({ source: this.#addresses.addressOf(source), id, cancel });
  }

  cancel(source: AnyActorRef, id: string): void {
    this.#cancelWhere((timer) => timer.id === id && timer.source === this.#addresses.addressOf(source));
  }

  cancelAll(source: AnyActorRef): void {
    this.#cancelWhere((timer) => timer.source === this.#addresses.addressOf(source));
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
  {
    inspect,
    scheduler = new ClockScheduler(runtime.clock),
  }: { inspect?: ((event: InspectionEvent) => void) | undefined; scheduler?: ClockScheduler } = {},
): Actor<M> {
  const actor = createActor<AnyStateMachine>(machine, inspect ? { input, inspect } : { input });
  actor.system.scheduler = scheduler;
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
