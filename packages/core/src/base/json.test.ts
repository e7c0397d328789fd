import { expect, it } from 'vitest';
import { extended, mergePatchBetween } from './json.ts';

it('extends a copy, in which a field named __proto__ stays a field', () => {
  const text = '{"__proto__":{"polluted":true},"a":1}';
  const object = JSON.parse(text) as object;

  expect(JSON.stringify(extended(object, { a: 2, b: 3 }))).toBe(
    '{"__proto__":{"polluted":true},"a":2,"b":3}',
  );
  expect(JSON.stringify(object)).toBe(text);
});

it('makes a merge patch of all fields, or of those that are named', () => {
  const [from, to] = [
    { a: 1, b: 1, c: { d: 1 } },
    { b: 2, c: { e: 1 }, constructor: 1 },
  ];

  expect(mergePatchBetween(from, to)).toEqual({ a: null, b: 2, c: { d: null, e: 1 }, constructor: 1 });
  expect(mergePatchBetween(from, to, ['a', 'c'])).toEqual({ a: null, c: { d: null, e: 1 } });
});
