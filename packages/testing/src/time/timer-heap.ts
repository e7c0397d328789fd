export interface Timer {
  readonly dueMs: number;
  /** Breaks ties: of two timers due together, the one set first fires first. */
  readonly order: number;
  readonly callback: () => void;
  /** Its place in the heap, or -1 once it has left. */
  index: number;
}

const isBefore = (a: Timer, b: Timer): boolean => (a.dueMs - b.dueMs || a.order - b.order) < 0;

/** A binary heap that can also remove from the middle, since most timers are cancelled. */
export class TimerHeap {
  readonly #timers: Timer[] = [];

  get all(): readonly Timer[] {
    return this.#timers;
  }

  get first(): Timer | undefined {
    return this.#timers[0];
  }

  add(timer: Timer): void {
    this.#settle(timer, this.#timers.length);
  }

  remove(timer: Timer): void {
    if (timer.index < 0) return;
    const last = this.#timers.pop();
    if (last && last !== timer) this.#settle(last, timer.index);
    timer.index = -1;
  }

  /** Fills the hole at `index`, moving up or down until the timer is in order. */
  #settle(timer: Timer, index: number): void {
    for (;;) {
      const parent = this.#timers[(index - 1) >> 1];
      const left = this.#timers[2 * index + 1];
      const right = this.#timers[2 * index + 2];
      const child = left && right && isBefore(right, left) ? right : left;
      const moved = parent && isBefore(timer, parent) ? parent : child && isBefore(child, timer) && child;
      if (!moved) break;
      const hole = moved.index;
      this.#place(moved, index);
      index = hole;
    }
    this.#place(timer, index);
  }

  #place(timer: Timer, index: number): void {
    this.#timers[index] = timer;
    timer.index = index;
  }
}
