import { messageOf } from '../../base/errors.ts';
import type { Runtime } from '../../base/runtime.ts';
import { inSpan } from '../../base/tracer.ts';
import { Pass } from '../syncer/pass.ts';
import type { HoldsKey } from './held-keys.ts';
import type { Periodic } from './options.ts';

/** A supervisor's periodic function. The machine says when it runs. */
export class PeriodicTask {
  /** The replica that holds this key runs the function. */
  readonly key: string;
  /** The run under way. */
  pass: Pass | undefined;
  readonly #controller: string;
  readonly #periodic: Periodic<Pass>;
  readonly #runtime: Runtime;
  readonly #holds: HoldsKey | undefined;

  constructor(controller: string, periodic: Periodic<Pass>, runtime: Runtime, holds: HoldsKey | undefined) {
    this.key = `${controller}:periodic`;
    this.#controller = controller;
    this.#periodic = periodic;
    this.#runtime = runtime;
    this.#holds = holds;
  }

  get isHeld(): boolean {
    return this.#holds?.(this.key) !== false;
  }

  run(onDone: () => void): void {
    // A run from before the last stop is still under way. Its `onDone` will tell the machine, so none is started.
    if (this.pass) return;
    const { clock, logger, tracer } = this.#runtime;
    const pass = (this.pass = new Pass(this.key, undefined, 'period', clock.monotonicMs()));
    void Promise.resolve()
      .then(() =>
        inSpan(tracer?.()?.startPass(this.#controller, this.key, pass.cause), async () =>
          this.#periodic.run(pass),
        ),
      )
      .catch((error: unknown) => {
        logger.error('The periodic function failed', {
          controller: this.#controller,
          error: messageOf(error),
        });
      })
      .finally(() => {
        this.pass = undefined;
        onDone();
      });
  }
}
