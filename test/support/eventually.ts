import { vi } from 'vitest';

/** Repeats `check` until it does not throw. Patient enough for a loaded machine, and safe in concurrent tests. */
export function eventually<T>(check: () => T | Promise<T>, timeoutMs = 45_000): Promise<T> {
  return vi.waitFor(check, { timeout: timeoutMs, interval: 100 });
}
