import type { Cancel, Clock } from '../../base/clock.ts';

/** Passes that never wait would chain through microtasks for ever. After this many, timers and sockets go first. */
const PASSES_BETWEEN_YIELDS = 16;

/** Schedules the moments at which passes start: never inside the caller, and never so as to starve I/O. */
export class PassScheduler {
  readonly #clock: Clock;
  readonly #onTurn: () => void;
  #passesLeft = PASSES_BETWEEN_YIELDS;
  #cancel: Cancel | undefined;

  constructor(clock: Clock, onTurn: () => void) {
    this.#clock = clock;
    this.#onTurn = onTurn;
  }

  /** Requests that come before the turn share it. */
  request(): void {
    if (this.#cancel) return;
    if (this.#passesLeft <= 0) {
      this.#cancel = this.#clock.defer(() => {
        this.#passesLeft = PASSES_BETWEEN_YIELDS;
        this.#take();
      });
      return;
    }
    const mine = (): void => undefined;
    this.#cancel = mine;
    void Promise.resolve().then(() => {
      if (this.#cancel === mine) this.#take();
    });
  }

  countPass(): void {
    this.#passesLeft--;
  }

  cancel(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }

  #take(): void {
    this.#cancel = undefined;
    this.#onTurn();
  }
}
