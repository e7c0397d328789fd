import type { KeySnapshot, SupervisorSnapshot } from '@kubeactor/core';
import type { Health } from '../api.ts';
import { byHealth, healthOf } from './health.ts';
import type { History } from './history.ts';

export interface CensusEntry {
  readonly key: string;
  readonly snapshot: KeySnapshot;
}

/** One controller's keys by their health, each group in order of name. */
export type Groups = Record<Health, CensusEntry[]>;

export const ASLEEP: KeySnapshot = { state: 'asleep' };
const QUEUED: KeySnapshot = { state: 'queued' };

/** A key that will not be retried can lose its actors, and its last error with them. The history still has it. */
export function withLastError(snapshot: KeySnapshot, key: string, history: History): KeySnapshot {
  const lastError = snapshot.lastError ?? history.keys.get(key)?.passes.at(-1)?.error;
  return lastError === snapshot.lastError ? snapshot : { ...snapshot, lastError };
}

/** A supervisor's snapshot has only the keys with actors or a wake-up. This adds the queued and the retired. */
export function censusOf(
  supervisor: SupervisorSnapshot,
  queued: Iterable<string>,
  history: History,
  nowMs: number,
): Groups {
  const snapshots = new Map(Object.entries(supervisor.keys));
  for (const key of queued) if (!snapshots.has(key)) snapshots.set(key, QUEUED);
  for (const key of history.keys.keys()) if (!snapshots.has(key)) snapshots.set(key, ASLEEP);
  const groups = byHealth((): CensusEntry[] => []);
  for (const key of [...snapshots.keys()].sort()) {
    const snapshot = withLastError(snapshots.get(key) ?? ASLEEP, key, history);
    groups[healthOf(snapshot, nowMs)].push({ key, snapshot });
  }
  return groups;
}
