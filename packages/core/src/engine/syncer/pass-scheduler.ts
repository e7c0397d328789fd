import type { Cancel, Clock } from '../../base/clock.ts';

/** Passes that never await I/O would follow each other in microtasks for ever. After this many, the event loop gets a turn. */
const PASSES_BETWEEN_YIELDS = 16;

/** Calls `onTurn` when passes may start: usually in a microtask, and now and then after timers and sockets have run. */
export class PassScheduler {
  readonly #clock: Clock;
  readonly #onTurn: () => void;
  #passesLeft = PASSES_BETWEEN_YIELDS;
  #cancel: Cancel | undefined;

  constructor(clock: Clock, onTurn: () => void) {
    this.#clock = clock;
    this.#onTurn = onTurn;
  }

  /** Several requests before the next turn bring one turn. */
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
