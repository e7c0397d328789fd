/** Cancels a timer. Cancelling one that has fired does nothing. */
export type Cancel = () => void;

/** Every reading of time and every timer goes through a Clock, so that tests can replace it. */
export interface Clock {
  /** Milliseconds that never run backwards, from an arbitrary origin. For ages and deadlines. */
  monotonicMs(): number;
  /** Milliseconds since 1970. For timestamps only: it may jump. */
  wallMs(): number;
  /** Calls back once after any delay, months included. A `background` timer keeps no process alive. */
  after(delayMs: number, callback: () => void, options?: { readonly background?: boolean }): Cancel;
  /** Calls back with no delay, but only once timers and sockets have had a turn. */
  defer(callback: () => void): Cancel;
}

/** A number in [0, 1). */
export type Random = () => number;

/** Resolves after the delay, or rejects with the signal's reason. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      cancel();
      reject(signal?.reason as Error);
    };
    const cancel = clock.after(delayMs, () => {
      signal?.removeEventListener('abort', abort);
      resolve();
    });
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** A reading of the monotonic clock, as an ISO 8601 date. */
export function isoTimeAt(clock: Clock, monotonicMs: number): string {
  const latestDateMs = 8.64e15;
  return new Date(
    Math.min(latestDateMs, Math.round(clock.wallMs() + monotonicMs - clock.monotonicMs())),
  ).toISOString();
}

/** Now, to the second, as Kubernetes stores a time. */
export function timestamp(clock: Clock): string {
  return `${new Date(clock.wallMs()).toISOString().slice(0, 19)}Z`;
}

/** Waits for `work`, but no longer than `limitMs`. Resolves to whether it finished. */
export function within(clock: Clock, limitMs: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(Math.max(0, limitMs), () => {
      resolve(false);
    });
    work.finally(cancel).then(() => {
      resolve(true);
    }, reject);
  });
}
