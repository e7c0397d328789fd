// Random schemas, each written in all three libraries, with values that they are likely to admit.
import { type, type Type } from 'arktype';
import fc from 'fast-check';
import * as v from 'valibot';
import { z } from 'zod';

export interface Generated {
  /** How it is made, for a failure's message. */
  readonly text: string;
  readonly zod: z.ZodType;
  readonly valibot: v.GenericSchema;
  readonly arktype: Type;
  readonly values: fc.Arbitrary<unknown>;
}

const ark = (definition: unknown): Type => type.raw(definition);

const BOUNDS = [-1e30, -2.5, -1, -0.5, 0, 0.5, 1, 2.5, 10, 1e30];
const NUMBERS = fc.constantFrom(
  -10,
  -3,
  -2.5,
  -2,
  -1,
  -0.25,
  0,
  0.25,
  0.5,
  1,
  2,
  2.25,
  2.5,
  3,
  5,
  7.5,
  10,
  2 ** 40,
);

const numbers: fc.Arbitrary<Generated> = fc
  .record({
    isInteger: fc.boolean(),
    range: fc.subarray(BOUNDS, { minLength: 2, maxLength: 2 }),
    isOpen: fc.boolean(),
    divisor: fc.constantFrom(undefined, undefined, 0.25, 0.5, 1.5, 2, 2.5),
  })
  .map(({ isInteger, range: [low = 0, high = 0], isOpen, divisor }) => {
    const base = isInteger ? z.int() : z.number();
    const bounded = isOpen ? base.gt(low).lt(high) : base.min(low).max(high);
    const checks: v.GenericPipeAction<number, number>[] = [
      ...(isInteger ? [v.integer<number>()] : []),
      ...((isOpen
        ? [v.gtValue(low), v.ltValue(high)]
        : [v.minValue(low), v.maxValue(high)]) as v.GenericPipeAction<number, number>[]),
      ...(divisor ? [v.multipleOf<number, number>(divisor)] : []),
    ];
    return {
      text: `number${JSON.stringify({ isInteger, low, high, isOpen, divisor })}`,
      zod: divisor ? bounded.multipleOf(divisor) : bounded,
      valibot: v.pipe(v.number(), ...checks),
      arktype: isOpen ? type.number.moreThan(low).lessThan(high) : type.number.atLeast(low).atMost(high),
      values: NUMBERS,
    };
  });

const ATOMS =
  String.raw`a \d \w \s \S . [a-c] [^a] [_-\s] [\w-.] [\s-_] [^\s] [^] \u00e9 \x41 \/ \- (a|b) (?:\d{1,40}) (?<n>_)`.split(
    ' ',
  );
const COUNTS = ['', '', '?', '*', '+', '+?', '{2}', '{1,30}', '{0,2048}'];

const patterns: fc.Arbitrary<Generated> = fc
  .tuple(
    fc.uniqueArray(fc.tuple(fc.constantFrom(...ATOMS), fc.constantFrom(...COUNTS)), {
      minLength: 1,
      maxLength: 3,
      selector: ([atom]) => atom,
    }),
    fc.constantFrom('', 'i', 's'),
  )
  .map(([parts, flags]) => {
    const regex = new RegExp(`^${parts.flat().join('')}$`, flags);
    return {
      text: String(regex),
      zod: z.string().regex(regex),
      valibot: v.pipe(v.string(), v.regex(regex)),
      arktype: ark(regex),
      values: fc.string({ unit: fc.constantFrom(...'aaAb1_-./ \n\v\u00a0é'), maxLength: 3 }),
    };
  });

const leaf = (
  text: string,
  zod: z.ZodType,
  valibot: v.GenericSchema,
  arktype: string,
  values: unknown[],
): Generated => ({
  text,
  zod,
  valibot,
  arktype: ark(arktype),
  values: fc.constantFrom(...values),
});

const string = (...actions: v.GenericPipeAction<string, string>[]): v.GenericSchema =>
  v.pipe(v.string(), ...actions);

const leaves = fc.constantFrom(
  leaf('boolean', z.boolean(), v.boolean(), 'boolean', [true, false]),
  leaf('unknown', z.unknown(), v.unknown(), 'unknown', [null, 1, 'a', { a: [{ b: null }] }]),
  leaf('enum', z.enum(['a', 'b.c']), v.picklist(['a', 'b.c']), "'a' | 'b.c'", ['a', 'b.c']),
  leaf(
    'int or string',
    z.union([z.int(), z.string()]),
    v.union([v.pipe(v.number(), v.integer()), v.string()]),
    'number.integer | string',
    [1, '25%'],
  ),
  leaf(
    'trimmed',
    z.string().trim().min(1).max(2),
    string(v.trim(), v.nonEmpty(), v.maxLength(2)),
    'string.trim',
    [' ab ', 'a'],
  ),
  leaf('url', z.url(), string(v.url()), 'string.url', [
    'https://a.b#x',
    'https://é.b/%zz',
    'a:b',
    'http://a.b/c d',
  ]),
  leaf('email', z.email(), string(v.rfcEmail()), 'string.email', [
    'a@b.cd',
    "o'b+c@d-e.fg",
    'a..b@c.de',
    'a%b@c.de',
  ]),
  leaf('uuid', z.guid(), string(v.uuid()), 'string.uuid', [
    '00000000-0000-0000-0000-000000000000',
    'F47AC10B-58CC-4372-A567-0E02B2C3D479',
  ]),
  leaf('ipv4', z.ipv4(), string(v.ipv4()), 'string.ip.v4', ['192.0.2.1', '0.0.0.0']),
  leaf('ipv6', z.ipv6(), string(v.ipv6()), 'string.ip.v6', [
    '::',
    '::ffff:192.0.2.1',
    'fe80::1%eth0',
    '2001:DB8::1',
  ]),
  leaf('date', z.iso.date(), string(v.isoDate()), 'string.date.iso', [
    '2024-02-29',
    '2023-02-30',
    '0000-01-01',
  ]),
  leaf('time', z.iso.datetime({ offset: true }), string(v.isoTimestamp()), 'string.date.iso', [
    '2024-01-02T03:04:05.678Z',
    '2024-01-02T03:04:05+0100',
    '2024-01-02T03:04Z',
    '2024-01-02 03:04:05Z',
  ]),
  leaf('base64', z.base64(), string(v.base64()), 'string.base64', ['', 'YQ==', 'YWI=']),
);

export function objectOf(
  fields: Record<string, Generated>,
  { isLoose = false, isOptional = false } = {},
): Generated {
  const each = <T>(pick: (field: Generated) => T, suffix = ''): Record<string, T> =>
    Object.fromEntries(Object.entries(fields).map(([name, field]) => [name + suffix, pick(field)]));
  const undeclared = isLoose ? { undeclared: fc.constantFrom<unknown>(1, { a: [{ b: 1 }] }) } : {};
  return {
    text: `${isLoose ? 'loose ' : ''}{ ${Object.entries(fields)
      .map(([name, { text }]) => `${name}${isOptional ? '?' : ''}: ${text}`)
      .join(', ')} }`,
    zod: (isLoose ? z.looseObject : z.object)(each(({ zod }) => (isOptional ? zod.optional() : zod))),
    valibot: ((isLoose ? v.looseObject : v.object) as (entries: v.ObjectEntries) => v.GenericSchema)(
      each(({ valibot }) => (isOptional ? v.optional(valibot) : valibot)),
    ),
    arktype: ark(each(({ arktype }) => arktype, isOptional ? '?' : '')),
    values: fc.record(
      { ...each(({ values }) => values), ...undeclared },
      { noNullPrototype: true, ...(isOptional && { requiredKeys: [] }) },
    ),
  };
}

const listOf = ({ text, zod, valibot, arktype, values }: Generated): Generated => ({
  text: `${text}[]`,
  zod: z.array(zod),
  valibot: v.array(valibot),
  arktype: arktype.array(),
  values: fc.array(values, { maxLength: 2 }),
});

const mapOf = ({ text, zod, valibot, arktype, values }: Generated): Generated => ({
  text: `map of ${text}`,
  zod: z.record(z.string(), zod),
  valibot: v.record(v.string(), valibot),
  arktype: ark({ '[string]': arktype }),
  values: fc.dictionary(fc.constantFrom('a/b', 'kind'), values, { noNullPrototype: true }),
});

const nullable = ({ text, zod, valibot, arktype, values }: Generated): Generated => ({
  text: `(${text} | null)`,
  zod: zod.nullable(),
  valibot: v.nullable(valibot),
  arktype: arktype.or('null'),
  values: fc.option(values),
});

function taggedUnion([first, second]: [Generated, Generated], isLoose: boolean): Generated {
  const tag = (name: string): Generated => leaf(name, z.literal(name), v.literal(name), `'${name}'`, [name]);
  const [a, b] = [objectOf({ tag: tag('a'), first }, { isLoose }), objectOf({ tag: tag('b'), second })];
  return {
    text: `(${a.text} | ${b.text})`,
    zod: z.union([a.zod, b.zod]),
    valibot: v.union([a.valibot, b.valibot]),
    arktype: a.arktype.or(b.arktype),
    values: fc.oneof(a.values, b.values),
  };
}

function intersection([x, y]: [Generated, Generated], isInList: boolean): Generated {
  const nest = (fields: Record<string, Generated>): Generated =>
    objectOf({ o: isInList ? listOf(objectOf(fields)) : objectOf(fields) });
  const [a, b] = [nest({ x }), nest({ y })];
  return {
    text: `(${a.text} & ${b.text})`,
    zod: a.zod.and(b.zod),
    valibot: v.intersect([a.valibot, b.valibot]),
    arktype: a.arktype.and(b.arktype),
    values: nest({ x, y }).values,
  };
}

export const generatedSchemas: fc.Arbitrary<Generated> = fc.letrec<{ any: Generated }>((tie) => {
  const pair = fc.tuple(tie('any'), tie('any'));
  return {
    any: fc.oneof(
      { maxDepth: 2 },
      { weight: 5, arbitrary: fc.oneof(numbers, patterns, leaves) },
      tie('any').map(listOf),
      tie('any').map(mapOf),
      tie('any').map(nullable),
      fc
        .tuple(pair, fc.boolean(), fc.boolean())
        .map(([[a, b], isLoose, isOptional]) => objectOf({ a, b }, { isLoose, isOptional })),
      fc.tuple(pair, fc.boolean()).map((args) => taggedUnion(...args)),
      fc.tuple(pair, fc.boolean()).map((args) => intersection(...args)),
    ),
  };
}).any;
