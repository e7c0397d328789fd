import { defineController } from 'kubeactor';
import { describe, expect, it } from 'vitest';
import { Gadget } from '../support/gadget.ts';
import { createGroup, type Replica } from './group.ts';

const TIMINGS = { leaseDurationMs: 6_000, renewDeadlineMs: 4_000, retryPeriodMs: 500 };
const PROMISED_MS = TIMINGS.leaseDurationMs + 2 * TIMINGS.retryPeriodMs;
const POLL_MS = 100;
const KEYS = 24;

/** Two healthy replicas, out of step with each other, whose keys poll. */
async function healthyPair() {
  const lastPassAtMs = new Map<string, number>();
  const workers = new Set<Replica>();
  let longestMs = 0;
  const group = createGroup(
    (replica) => [
      defineController(Gadget, {
        reconcile(_gadget, { key }) {
          const nowMs = group.clock.monotonicMs();
          longestMs = Math.max(longestMs, nowMs - (lastPassAtMs.get(key) ?? nowMs));
          lastPassAtMs.set(key, nowMs);
          workers.add(replica());
          return { requeueAfterMs: POLL_MS };
        },
      }),
    ],
    TIMINGS,
  );
  await group.seedGadgets(KEYS);
  group.join();
  await group.advance(170);
  group.join();
  await group.advance(3_000);

  async function crashLoop(rounds: number, lifeMs: number, downMs = 0): Promise<void> {
    for (let round = 0; round < rounds; round++) {
      const replica = group.join();
      await group.advance(lifeMs);
      replica.kill();
      await group.advance(downMs);
    }
  }
  /** The longest that a key has gone without the pass that it asked for. */
  const longestIdleMs = (): number =>
    Math.max(longestMs, group.clock.monotonicMs() - Math.min(...lastPassAtMs.values())) - POLL_MS;
  return { ...group, workers, crashLoop, longestIdleMs };
}

describe('a replica in a crash loop', () => {
  it.for([
    { lifeMs: 4_000, downMs: 0 },
    { lifeMs: 3_100, downMs: 900 },
    { lifeMs: 700, downMs: 0 },
    { lifeMs: 1_300, downMs: 2_000 },
    { lifeMs: 6_900, downMs: 0 },
  ])(
    'that lives $lifeMs ms and is down $downMs ms keeps no key idle for longer than one crash does',
    async ({ lifeMs, downMs }) => {
      const { crashLoop, longestIdleMs } = await healthyPair();
      await crashLoop(Math.ceil(45_000 / (lifeMs + downMs)), lifeMs, downMs);
      expect(longestIdleMs()).toBeLessThanOrEqual(PROMISED_MS);
    },
  );

  it('keeps no healthy replica from joining', async () => {
    const { join, crashLoop, workers, longestIdleMs } = await healthyPair();
    await crashLoop(2, 4_000);
    const newcomer = join();
    await crashLoop(5, 4_000);
    expect(workers).toContain(newcomer);
    expect(longestIdleMs()).toBeLessThanOrEqual(PROMISED_MS);
  });

  it('gets its share once it stays up', async () => {
    const { join, advance, crashLoop, workers } = await healthyPair();
    await crashLoop(3, 4_000);
    const cured = join();
    await advance(PROMISED_MS + 4 * TIMINGS.retryPeriodMs);
    expect(workers).toContain(cured);
  });
});
