import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { systemClock } from './clock.ts';

const DAY_MS = 86_400_000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

it('waits out a delay of months, which one Node timer cannot', () => {
  const callback = vi.fn();
  systemClock.after(90 * DAY_MS, callback);
  vi.advanceTimersByTime(90 * DAY_MS - 1);
  expect(callback).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(callback).toHaveBeenCalledOnce();
});

it('cancels a long delay part-way', () => {
  const cancel = systemClock.after(90 * DAY_MS, () => undefined);
  vi.advanceTimersByTime(60 * DAY_MS);
  expect(vi.getTimerCount()).toBe(1);
  cancel();
  expect(vi.getTimerCount()).toBe(0);
});

it('keeps the process alive for any timer but a background one', () => {
  vi.useRealTimers();
  const timers = (): number => process.getActiveResourcesInfo().filter((name) => name === 'Timeout').length;
  const before = timers();
  const cancels = [true, false].map((background) =>
    systemClock.after(DAY_MS, () => undefined, { background }),
  );
  expect(timers()).toBe(before + 1);
  for (const cancel of cancels) cancel();
});
