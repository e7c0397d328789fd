import type { Cancel, Clock } from '@kubeactor/core';

export interface ProcessClockOptions {
  /** How far ahead this process's date is. */
  readonly skewMs?: number;
  /** How much too fast its clocks run: 0.01 gains a second in a hundred. */
  readonly drift?: number;
}

interface ProcessTimer {
  readonly callback: () => void;
  cancel: Cancel;
}

/** One process's view of a shared clock. */
export class ProcessClock implements Clock {
  readonly #base: Clock;
  readonly #skewMs: number;
  readonly #rate: number;
  readonly #timers = new Set<ProcessTimer>();
  /** The timers that came due while frozen, in order. */
  #overdue: ProcessTimer[] = [];
  #state: 'running' | 'frozen' | 'killed' = 'running';

  constructor(base: Clock, { skewMs = 0, drift = 0 }: ProcessClockOptions = {}) {
    this.#base = base;
    this.#skewMs = skewMs;
    this.#rate = 1 + drift;
  }

  get state(): 'running' | 'frozen' | 'killed' {
    return this.#state;
  }

  get pendingTimers(): number {
    return this.#timers.size;
  }

  monotonicMs(): number {
    return this.#base.monotonicMs() * this.#rate;
  }

  wallMs(): number {
    return Math.floor(this.#base.wallMs() + this.#skewMs + this.#base.monotonicMs() * (this.#rate - 1));
  }

  after(delayMs: number, callback: () => void): Cancel {
    const timer: ProcessTimer = { callback, cancel: () => undefined };
    if (this.#state !== 'killed') {
      this.#timers.add(timer);
      // Rounded up, so that under drift a timer never fires a hair before its own clock says it is due.
      this.#arm(timer, this.#rate === 1 ? delayMs : Math.ceil((delayMs / this.#rate) * 1.000_001));
    }
    return () => {
      this.#timers.delete(timer);
      timer.cancel();
    };
  }

  defer(callback: () => void): Cancel {
    return this.after(0, callback);
  }

  /** As SIGSTOP does: time goes on, and nothing fires until `thaw`. */
  freeze(): void {
    if (this.#state === 'running') this.#state = 'frozen';
  }

  thaw(): void {
    if (this.#state !== 'frozen') return;
    this.#state = 'running';
    for (const timer of this.#overdue) if (this.#timers.has(timer)) this.#arm(timer, 0);
    this.#overdue = [];
  }

  /** As SIGKILL does: nothing fires ever again. */
  kill(): void {
    this.#state = 'killed';
    for (const timer of this.#timers) timer.cancel();
    this.#timers.clear();
  }

  #arm(timer: ProcessTimer, delayMs: number): void {
    timer.cancel = this.#base.after(delayMs, () => {
      if (this.#state === 'frozen') {
        this.#overdue.push(timer);
      } else {
        this.#timers.delete(timer);
        timer.callback();
      }
    });
  }
}
