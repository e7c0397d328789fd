import type { AnyActorRef, EventObject } from 'xstate';
import type { Cancel, Clock } from './clock.ts';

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
export class Timers implements Scheduler {
  readonly #clock: Clock;
  /** A system here is one key's, and has a timer or two. */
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
