import type { Sighting } from './lease-lock.ts';
import { recordOf } from './shard-member.ts';
import type { LeaseTimings } from './protocol.ts';

/**
 * Decides when a replica may join its shard group.
 *
 * Members give keys up as soon as they see a newcomer's Lease, but the newcomer can run none until every member
 * has acknowledged it. A member that has crashed never will. So a newcomer creates its Lease only when it has seen
 * every member renew, and none is still taking keys over. Otherwise a replica in a crash loop would take keys at
 * each start, and spend each life waiting for the Lease of the one before to expire.
 */
export class JoinCheck {
  readonly #timings: LeaseTimings;
  #waitingSinceMs: number | undefined;

  constructor(timings: LeaseTimings) {
    this.#timings = timings;
  }

  /** `members` are those whose Lease has not expired, by its name. */
  allows(members: ReadonlyMap<string, Sighting>, nowMs: number): boolean {
    const { retryPeriodMs, leaseDurationMs } = this.#timings;
    const isSettled = ({ lease, renewedAtMs }: Sighting): boolean => {
      const { sees, catchingUp } = recordOf(lease);
      const isAlive = renewedAtMs !== undefined && nowMs - renewedAtMs <= 2 * retryPeriodMs;
      return isAlive && !catchingUp && sees.every((name) => members.has(name));
    };
    this.#waitingSinceMs ??= nowMs;
    // A group that never settles must not keep a healthy replica out for good.
    const isOverdue = nowMs - this.#waitingSinceMs >= 2 * leaseDurationMs;
    if (!isOverdue && ![...members.values()].every(isSettled)) return false;
    this.#waitingSinceMs = undefined;
    return true;
  }
}
