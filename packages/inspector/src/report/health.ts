import type { KeySnapshot } from '@kubeactor/core';
import type { Health } from '../api.ts';

/** Most urgent first. */
export const HEALTHS = ['failing', 'looping', 'slow', 'syncing', 'queued', 'waiting', 'idle'] as const;

const SLOW_MS = 10_000;

export function byHealth<T>(valueOf: (health: Health) => T): Record<Health, T> {
  return Object.fromEntries(HEALTHS.map((health) => [health, valueOf(health)])) as Record<Health, T>;
}

export function healthOf(key: KeySnapshot, nowMs: number): Health {
  if (key.lastError !== undefined) return 'failing';
  if (key.looping) return 'looping';
  if (key.syncingSince) return nowMs - Date.parse(key.syncingSince) >= SLOW_MS ? 'slow' : 'syncing';
  if (key.state.endsWith('queued')) return 'queued';
  return key.nextWakeAt ? 'waiting' : 'idle';
}
