import type { Controller, LeaseSettings } from '@kubeactor/core';
import type { ProcessClockOptions } from '@kubeactor/testing';
import { Gadget } from '../support/gadget.ts';
import { createWorld } from '../support/world.ts';

type Timings = Pick<LeaseSettings, 'leaseDurationMs' | 'renewDeadlineMs' | 'retryPeriodMs'>;
type Process = ReturnType<ReturnType<typeof createWorld>['spawn']>;

export type Replica = Process & {
  readonly identity: string;
  /** As SIGKILL does. */
  kill(): void;
  /** As SIGSTOP does: no timer fires and nothing arrives, until the function that it returns is called. */
  freeze(): () => void;
};

/** Replicas that share one Lease on the in-memory cluster. `controllers` is called for each. */
export function createGroup(
  controllers: (replica: () => Replica) => Controller[],
  timings: Timings = {},
  seed = 1,
) {
  const world = createWorld([Gadget], seed);
  let joined = 0;

  function join(mode: LeaseSettings['mode'] = 'shard', clock: ProcessClockOptions = {}): Replica {
    const identity = `r${seed}-${++joined}`;
    const lease = { mode, name: 'group', namespace: 'default', identity, ...timings };
    const process = world.spawn({ controllers: controllers(() => replica), lease, clock });
    const replica: Replica = {
      ...process,
      identity,
      kill() {
        process.clock.kill();
        process.wire.pause();
      },
      freeze() {
        process.clock.freeze();
        const resume = process.wire.pause();
        return () => {
          process.clock.thaw();
          resume();
        };
      },
    };
    process.manager.start().catch(() => undefined);
    return replica;
  }

  async function seedGadgets(count: number): Promise<void> {
    for (let index = 0; index < count; index++) await world.user.create(Gadget, `g${index}`, { spec: {} });
  }

  return { ...world, join, seedGadgets };
}
