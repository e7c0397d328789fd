import type { KeySnapshot } from '@kubeactor/core';
import { expect, it } from 'vitest';
import { healthOf } from './health.ts';

const at = (ms: number): string => new Date(ms).toISOString();

it.each<[string, KeySnapshot]>([
  ['failing', { state: 'running.syncing.current', syncingSince: at(0), lastError: 'no' }],
  ['looping', { state: 'running.pacing', looping: true, nextWakeAt: at(11_000) }],
  ['slow', { state: 'running.syncing.current', syncingSince: at(0) }],
  ['syncing', { state: 'running.syncing.current', syncingSince: at(1) }],
  ['queued', { state: 'running.queued', nextWakeAt: at(11_000) }],
  ['waiting', { state: 'asleep', nextWakeAt: at(11_000) }],
  ['idle', { state: 'running.idle' }],
])('a key is %s when it is %j', (health, key) => {
  expect(healthOf(key, 10_000)).toBe(health);
});
