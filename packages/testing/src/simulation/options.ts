import type { Controller, KubeObject } from '@kubeactor/core';
import type { ClusterView, TestEnv } from '../env/test-env.ts';
import type { TestEnvOptions } from '../env/world.ts';

export interface SimulationOptions extends TestEnvOptions {
  /** Called at the start of each run, and again after each crash. */
  readonly controllers?: () => readonly Controller[];
  /** What people and other controllers do to the cluster. Changes with no `settle()` between them race the controllers. */
  readonly scenario: (env: TestEnv) => unknown;
  /** Checked on the cluster as each write leaves it. It fails by throwing, or by returning false. */
  readonly invariant?: (cluster: ClusterView & { remote(name: string): ClusterView }) => unknown;
  /** How many runs have faults. 100 by default. */
  readonly runs?: number;
  /** The first run's seed, 1 by default. Each further run takes the next number. */
  readonly seed?: number;
  /** Virtual time given after the scenario for graces and delayed passes to end. 10 minutes by default. */
  readonly healMs?: number;
  /** Gives what to compare of an object, say without a random password, or `undefined` to leave it out. It gets a copy. */
  readonly normalize?: (object: KubeObject) => unknown;
}

export function checkOptions({
  controllers,
  scenario,
  runs = 0,
  seed = 0,
  healMs = 0,
}: SimulationOptions): void {
  if (controllers !== undefined && typeof controllers !== 'function') {
    throw new TypeError(
      'simulate needs controllers as a function, as in () => [controller], to call after each crash.',
    );
  }
  if (typeof scenario !== 'function') throw new TypeError('simulate needs a scenario: async (env) => { … }.');
  if (!Number.isSafeInteger(seed))
    throw new RangeError(`simulate: seed must be a whole number, not ${seed}.`);
  for (const [name, value] of Object.entries({ runs, healMs })) {
    if (!Number.isSafeInteger(value) || value < 0) {
      throw new RangeError(`simulate: ${name} must be a whole number, zero or more, not ${value}.`);
    }
  }
}
