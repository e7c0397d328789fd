import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseDuration } from './duration.ts';

it.each([
  ['0', 0],
  ['500ms', 500],
  ['1h30m', 5_400_000],
  ['1.5s', 1_500],
  ['.5m', 30_000],
  ['+2s', 2_000],
  ['-1s', -1_000],
  ['2000µs', 2],
])('reads %s as Go does', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

it.each(['', '15', 's', '1d', '1 s', '1S', '1s ', '1e3s', '--1s', '1h-2m', '.s', '9999999h'])(
  'refuses "%s"',
  (text) => {
    expect(parseDuration(text)).toBeUndefined();
  },
);

const UNITS = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000 };
const terms = fc.array(fc.tuple(fc.nat(9_999), fc.constantFrom(...Object.entries(UNITS))), { minLength: 1 });
const spell = (parts: [number, [string, number]][]): string =>
  parts.map(([amount, [unit]]) => amount + unit).join('');

it('adds up any run of terms', () => {
  fc.assert(
    fc.property(terms, (parts) => {
      expect(parseDuration(spell(parts))).toBe(parts.reduce((sum, [amount, [, ms]]) => sum + amount * ms, 0));
    }),
  );
});

it('refuses a stray character anywhere', () => {
  const stray = fc
    .string({ unit: 'binary', minLength: 1, maxLength: 1 })
    .filter((text) => !/[\d.+\-nuµμmsh]/.test(text));
  fc.assert(
    fc.property(terms.map(spell), fc.nat(), stray, (text, place, character) => {
      const at = place % (text.length + 1);
      expect(parseDuration(text.slice(0, at) + character + text.slice(at))).toBeUndefined();
    }),
  );
});

it('gives a finite number or nothing for any input', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'0123456789.+-nusmh ') }), (text) => {
      expect(Number.isFinite(parseDuration(text) ?? 0)).toBe(true);
    }),
  );
});
