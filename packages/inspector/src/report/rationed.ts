/** A result is reused for this many times as long as it took to make. */
const REUSE_FACTOR = 20;

/** Holds a costly function to a twentieth of the process's time, however many viewers ask and however often. */
export function rationed<T>(make: () => T, nowMs = (): number => performance.now()): () => T {
  let last: { readonly value: T; readonly freshUntilMs: number } | undefined;
  return () => {
    const startedAtMs = nowMs();
    if (last && startedAtMs < last.freshUntilMs) return last.value;
    const value = make();
    const endedAtMs = nowMs();
    last = { value, freshUntilMs: endedAtMs + (endedAtMs - startedAtMs) * REUSE_FACTOR };
    return value;
  };
}
