/** The steps of one pass that have yet to settle. XState forgets a promise when its state is left, but it runs on. */
export class RunningSteps {
  static readonly #byContext = new WeakMap<object, RunningSteps>();
  readonly #running = new Map<Promise<unknown>, AbortController>();

  constructor(ctx: object) {
    RunningSteps.#byContext.set(ctx, this);
  }

  /** Runs a step of the pass that `ctx` belongs to. Its signal aborts with `left`, and when the machine ends. */
  static async run<T>(ctx: object, left: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const steps = RunningSteps.#byContext.get(ctx);
    // A user's own test may run the machine outside any pass.
    if (!steps) return work(left);
    const controller = new AbortController();
    left.addEventListener('abort', () => {
      controller.abort();
    });
    const promise = work(controller.signal);
    steps.#running.set(promise, controller);
    try {
      return await promise;
    } finally {
      steps.#running.delete(promise);
    }
  }

  /** Tells the steps that the machine has ended, and waits for them. */
  async end(): Promise<void> {
    for (const controller of this.#running.values()) controller.abort();
    await Promise.allSettled(this.#running.keys());
  }
}
