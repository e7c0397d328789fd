import fc from 'fast-check';
import { expect, it } from 'vitest';
import { kubectl } from '../../../../test/support/control-plane.ts';
import { toYaml } from './yaml.ts';

const KNOWN = [
  '0X1F',
  '1e1_0',
  '0B1',
  '0O7',
  '0b-1',
  '+.5',
  '1_',
  'on',
  'Y',
  '~',
  '<<',
  '=',
  '2024-01-02',
  '.Inf',
];
const UNITS = [
  ...'01789abefoxEOX_+-.:# \t\n\r"\'\\',
  '\x7f',
  '\x85',
  '\xa0',
  '\u2028',
  '\ufeff',
  '---',
  '🙂',
];

it('kubectl reads every text back as that text, as a value and as a key', async () => {
  const generated = [UNITS.slice(0, 18), UNITS].flatMap((units) =>
    fc.sample(fc.string({ unit: fc.constantFrom(...units), maxLength: 6 }), { seed: 1, numRuns: 3_000 }),
  );
  const texts = [...KNOWN, ...generated];
  const spec = { values: texts, keys: Object.fromEntries(texts.map((text) => [text, true])) };
  const yaml = toYaml([{ apiVersion: 'example.com/v1', kind: 'Sample', metadata: { name: 'a' }, spec }]);

  const read = await kubectl(['label', '--local', '--filename=-', '--output=json', 'a=b'], yaml);

  expect((JSON.parse(read) as { spec: unknown }).spec).toStrictEqual(spec);
});
