import { StateMachine, type AnyStateMachine } from 'xstate';
import { dotted, rootActor } from '../runtime/actors.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Pass, SyncResult } from '../syncer/pass.ts';

/** An XState machine that takes `Input`. It starts afresh on every pass, and its output is the pass's result. */
export interface Statechart<Input> {
  readonly getInitialSnapshot: (scope: never, input: Input) => unknown;
}

/** A machine that cycles for ever must not fill the memory before its time-out. */
const MAX_STEPS = 100;

/** By shape too, since a user may have another copy of XState. */
export function isStatechart(value: unknown): value is Statechart<never> {
  return (
    value instanceof StateMachine ||
    typeof (value as Partial<AnyStateMachine> | undefined)?.getInitialSnapshot === 'function'
  );
}

/** Runs a machine to its final state, and notes in the pass the states that it went through. */
export function runStatechart<Input>(
  runtime: Runtime,
  controller: string,
  pass: Pass,
  statechart: Statechart<Input>,
  input: Input,
): Promise<SyncResult> {
  return new Promise((resolve, reject) => {
    pass.signal.throwIfAborted();
    const steps: string[] = (pass.steps = []);
    const place = { role: 'statechart', controller, key: pass.key } as const;
    const actor = rootActor(runtime, statechart as AnyStateMachine, input, place, reject);
    pass.signal.addEventListener('abort', () => {
      reject(pass.signal.reason as Error);
      actor.stop();
    });
    actor.subscribe({
      next(snapshot) {
        const state = dotted(snapshot.value);
        if (state !== steps.at(-1) && steps.length < MAX_STEPS) steps.push(state);
        if (snapshot.status === 'done') resolve(snapshot.output as SyncResult);
      },
      error: reject,
    });
    actor.start();
  });
}
