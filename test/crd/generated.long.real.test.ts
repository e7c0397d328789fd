import { toStandardJsonSchema } from '@valibot/to-json-schema';
import fc from 'fast-check';
import type { Schema } from '@kubeactor/core';
import { expect, it } from 'vitest';
import { generatedSchemas, objectOf, type Generated } from './generated-schemas.ts';
import { admits, installSpec } from './server.ts';

const SEEDS = Array.from({ length: Number(process.env.SCHEMA_SEEDS ?? 2) }, (_, at) => at + 1);
const FIELDS = 40;

const LIBRARIES: Record<string, (generated: Generated) => Schema> = {
  zod: ({ zod }) => zod,
  valibot: ({ valibot }) => toStandardJsonSchema(valibot),
  arktype: ({ arktype }) => arktype,
};

it.for(
  SEEDS.flatMap((seed) =>
    Object.entries(LIBRARIES).map(([library, schemaOf]) => ({ library, schemaOf, seed })),
  ),
)(
  'the CRD of a generated $library schema installs, and stores what the schema admits unchanged (seed $seed)',
  async ({ schemaOf, seed }, test) => {
    const fields = fc.sample(generatedSchemas, { seed, numRuns: FIELDS });
    const named = Object.fromEntries(fields.map((field, at) => [`field${at}`, field]));
    const kind = await installSpec(schemaOf(objectOf(named, { isOptional: true })));
    test.onTestFinished(async () => void (await kind.remove()));

    // Each request carries a value for every field that has one left.
    const specs: Record<string, unknown>[] = [];
    for (const [name, field] of Object.entries(named)) {
      const schema = schemaOf(field);
      const candidates = new Set(
        fc.sample(field.values, { seed, numRuns: 100 }).map((value) => JSON.stringify(value)),
      );
      let count = 0;
      for (const value of [...candidates].map((text): unknown => JSON.parse(text))) {
        if (count < 25 && (await admits(schema, value))) (specs[count++] ??= {})[name] = value;
      }
    }

    expect(specs.flatMap(Object.keys).length).toBeGreaterThan(FIELDS * 2);
    for (const spec of specs) {
      const stored = await kind.store(spec).catch((error: Error) => {
        const name = /spec\.(field\d+)/.exec(error.message)?.[1] ?? '';
        throw new Error(`${named[name]?.text} admits ${JSON.stringify(spec[name])}, but ${error.message}`);
      });
      expect(stored).toStrictEqual(spec);
    }
  },
);
