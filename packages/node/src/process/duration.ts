const UNIT_MS = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1_000, m: 60_000, h: 3_600_000 };
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;
/** Go's own limit: 2^63 nanoseconds. */
const MAX_MS = 2 ** 63 / 1e6;

/** Reads a duration as Go spells it (`500ms`, `1h30m`, `0`) into milliseconds. Anything else is `undefined`. */
export function parseDuration(text: string): number | undefined {
  const terms = text.replace(/^[+-]/, '');
  if (terms === '0') return 0;
  let totalMs = 0;
  let consumed = 0;
  for (const [term, amount, unit] of terms.matchAll(TERM)) {
    totalMs += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
    consumed += term.length;
  }
  if (consumed === 0 || consumed < terms.length || totalMs > MAX_MS) return undefined;
  return text.startsWith('-') ? -totalMs : totalMs;
}
