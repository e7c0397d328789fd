import { expect, it } from 'vitest';
import { WorkQueue } from './work-queue.ts';

/** Upper-case keys are changes, and the others bulk work. */
function queueOf(keys: string): WorkQueue {
  const queue = new WorkQueue();
  for (const key of keys) queue.add(key.toLowerCase(), { cause: 'test', bulk: key === key.toLowerCase() }, 0);
  return queue;
}

function orderOf(queue: WorkQueue): string {
  return Array.from({ length: queue.size }, () => queue.take()?.key).join('');
}

it('keeps a key in its first place', () => {
  expect(orderOf(queueOf('ABCAB'))).toBe('abc');
  expect(orderOf(queueOf('abcab'))).toBe('abc');
});

it('puts changes ahead of bulk work, which gets one turn in ten', () => {
  expect(orderOf(queueOf('xyzABCDEFGHIJKLMNOPQRS'))).toBe('abcdefghixjklmnopqrysz');
});

it('lifts a key out of bulk work when it changes, and never sends it back', () => {
  expect(orderOf(queueOf('abcCc'))).toBe('cab');
});

it.each([
  ['a', 'bcd'],
  ['b', 'acd'],
  ['c', 'abd'],
])('closes the gap that %s leaves', (key, order) => {
  const queue = queueOf('ABC');
  queue.delete(key);
  queue.add('d', { cause: 'test' }, 0);
  expect(orderOf(queue)).toBe(order);
});
