import { ago } from '../format.ts';

const NOTICEABLE_MS = 3_000;

/** With very many keys, the operator counts them only now and then. */
export function Age({ countedAtMs, nowMs }: { countedAtMs: number; nowMs: number }) {
  return nowMs - countedAtMs < NOTICEABLE_MS ? null : (
    <span class="muted">as of {ago(countedAtMs, nowMs)}</span>
  );
}
