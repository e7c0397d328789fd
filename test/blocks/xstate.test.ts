import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { retryMachine, statusMachine, supervisorMachine, syncerMachine } from 'kubeactor';
import { expect, it } from 'vitest';
import { createActor, type AnyStateMachine } from 'xstate';

/** Node warns of a longer delay, and runs the timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

it('the package asks for exactly the version of XState that the tests run on', () => {
  const { dependencies } = JSON.parse(
    readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
  ) as {
    dependencies: Record<string, string>;
  };
  const { version } = createRequire(import.meta.url)('xstate/package.json') as { version: string };
  expect(dependencies.xstate).toBe(version);
});

it.for<[string, AnyStateMachine, string[]]>([
  ['syncer', syncerMachine, ['START', 'WORKER_READY', 'FAILED', 'SYNC', 'WORKER_READY', 'STOP']],
  ['retry', retryMachine, ['START', 'FAILED']],
  ['supervisor', supervisorMachine, ['START']],
  ['status', statusMachine, ['START', 'UPDATE', 'CONFLICT']],
])(
  "a user's own actor of the %s machine sets only timers that Node can keep",
  async ([name, machine, types]) => {
    const delaysMs: number[] = [];
    const clock = {
      setTimeout: (_run: unknown, delayMs: number) => delaysMs.push(delayMs),
      clearTimeout() {},
    };
    const actor = createActor(machine, { clock }).start();
    for (const type of types) actor.send({ type });
    await expect.poll(() => delaysMs, { message: `the ${name} machine's timers` }).not.toEqual([]);
    actor.stop();
    expect(delaysMs.filter((delayMs) => !(delayMs <= LONGEST_TIMER_MS))).toEqual([]);
  },
);
