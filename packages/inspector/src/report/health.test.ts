import type { KeySnapshot, ObjectFacts } from '@kubeactor/core';
import { expect, it } from 'vitest';
import { healthsOf, unreadyCondition } from './health.ts';

const at = (ms: number): string => new Date(ms).toISOString();

/** From conditions such as `Ready=True`. A `?` marks one that was set for an earlier generation. */
function objectWith(...conditions: string[]): ObjectFacts {
  return {
    kind: 'Gadget',
    deletion: undefined,
    conditions: conditions.map((text) => {
      const [type = '', status = ''] = text.split(/[=?]/);
      return { type, status, reason: undefined, since: undefined, isOutdated: text.endsWith('?') };
    }),
  };
}

it.each<[string, KeySnapshot]>([
  ['failing', { state: 'running.backingOff', lastError: 'no' }],
  ['failing slow', { state: 'running.syncing.current', syncingSince: at(0), lastError: 'no' }],
  ['looping', { state: 'running.pacing', looping: true, nextWakeAt: at(11_000) }],
  ['slow', { state: 'running.syncing.current', syncingSince: at(0) }],
  ['syncing', { state: 'running.syncing.current', syncingSince: at(1) }],
  ['queued', { state: 'running.queued', nextWakeAt: at(11_000) }],
  ['waiting', { state: 'asleep', nextWakeAt: at(11_000) }],
  ['idle', { state: 'running.idle' }],
])('a key is %s when it is %j', (healths, key) => {
  expect(healthsOf(key, 10_000).join(' ')).toBe(healths);
});

it('a key is not idle while its object is not ready, or is being finalized', () => {
  const idle = { state: 'running.idle' };
  const unready = objectWith('Ready=False');

  expect(healthsOf(idle, 0, unready)).toEqual(['unready']);
  expect(healthsOf(idle, 0, { ...unready, deletion: { since: at(0), finalizers: [] } })).toEqual([
    'finalizing',
  ]);
  expect(healthsOf(idle, 0, objectWith(), { isFinalizing: true, outcome: 'requeue_after' })).toEqual([
    'finalizing',
  ]);
  expect(healthsOf(idle, 0, objectWith(), { isFinalizing: true, outcome: 'success' })).toEqual(['idle']);
});

it.each<[string[], string | undefined]>([
  [['Ready=True'], undefined],
  [['Ready=Unknown'], 'Ready'],
  [['Ready=True?'], 'Ready'],
  [['Ready=True', 'Stalled=True'], 'Stalled'],
  [['Progressing=True'], 'Progressing'],
  [['Progressing=False'], undefined],
  [['Progressing=True', 'Available=True'], undefined],
  [['Progressing=True', 'Available=False'], 'Available'],
])('of %j, what says that the object is not ready is %s', (conditions, type) => {
  expect(unreadyCondition(objectWith(...conditions))?.type).toBe(type);
});
