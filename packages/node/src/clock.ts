import type { Clock } from '@kubeactor/core';

/** Node fires a timer at once when its delay is longer than this, about 25 days. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  monotonicMs: () => performance.now(),
  wallMs: () => Date.now(),

  after(delayMs, callback, options) {
    const dueMs = performance.now() + delayMs;
    let timer: NodeJS.Timeout;
    const arm = (waitMs: number): void => {
      timer = setTimeout(fire, Math.min(Math.max(Math.ceil(waitMs), 0), MAX_TIMER_MS));
      if (options?.background) timer.unref();
    };
    // Node's timers can also fire a millisecond early, and whoever wakes must find the time passed.
    const fire = (): void => {
      const remainingMs = dueMs - performance.now();
      if (remainingMs > 0) arm(remainingMs);
      else callback();
    };
    arm(delayMs);
    return () => {
      clearTimeout(timer);
    };
  },

  defer(callback) {
    const immediate = setImmediate(callback);
    return () => {
      clearImmediate(immediate);
    };
  },
};
