import { expect, it } from 'vitest';
import { rationed } from './rationed.ts';

it('spends about a twentieth of the time, however often it is asked', () => {
  let [nowMs, spentMs] = [0, 0];
  const costly = (): void => {
    nowMs += 50;
    spentMs += 50;
  };
  const ask = rationed(costly, () => nowMs);
  for (; nowMs < 21_000; nowMs++) ask();

  expect(spentMs).toBe(1_000);
});
