import { requirePositive } from '../base/errors.ts';

/** The Lease through which replicas agree on who works. */
export interface LeaseSettings {
  /** `leader`: one replica works. `shard`: each works on its share of the keys. */
  readonly mode: 'leader' | 'shard';
  readonly name: string;
  readonly namespace: string;
  /** Unique to this manager, and never used again: lower-case letters, digits and dashes. */
  readonly identity: string;
  /** 15 s, 10 s and 2 s by default. */
  readonly leaseDurationMs?: number | undefined;
  readonly renewDeadlineMs?: number | undefined;
  readonly retryPeriodMs?: number | undefined;
}

export interface LeaseTimings {
  readonly leaseDurationMs: number;
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
}

/** Fills in the defaults, and refuses timings that cannot work together. */
export function timingsOf({
  leaseDurationMs = 15_000,
  renewDeadlineMs = 10_000,
  retryPeriodMs = 2_000,
}: LeaseSettings): LeaseTimings {
  requirePositive('Leader election', { leaseDurationMs, renewDeadlineMs, retryPeriodMs });
  if (leaseDurationMs > renewDeadlineMs && renewDeadlineMs > retryPeriodMs)
    return { leaseDurationMs, renewDeadlineMs, retryPeriodMs };
  throw new RangeError(
    `The lease duration (${leaseDurationMs} ms) must be longer than the renew deadline (${renewDeadlineMs} ms), ` +
      `and that longer than the retry period (${retryPeriodMs} ms).`,
  );
}
