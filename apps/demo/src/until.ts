import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 200;

/** Resolves once `check` says so. Rejects when the signal aborts. */
export async function until(signal: AbortSignal, check: () => Promise<boolean>): Promise<void> {
  while (!(await check())) await sleep(POLL_MS, undefined, { signal });
}
