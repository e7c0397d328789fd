/** A run of `simulate` that failed. */
export class SimulationError extends Error {
  override readonly name = 'SimulationError';
  /** Given to `simulate`, it makes this run the first. */
  readonly seed: number;
  /** What happened, with the fewest faults that still fail, and what was wrong at the end. */
  readonly trace: string;

  constructor(
    message: string,
    options: { readonly seed: number; readonly trace: string; readonly cause?: unknown },
  ) {
    super(message, options);
    this.seed = options.seed;
    this.trace = options.trace;
  }
}
