import { toStandardJsonSchema } from '@valibot/to-json-schema';
import * as v from 'valibot';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { ConfigMap } from '../api/kinds/index.ts';
import { defineResource } from './define-resource.ts';
import { toCrd } from './to-crd.ts';

const names = { group: 'example.com', version: 'v1', kind: 'Thing' };

const Tree: z.ZodType = z.object({ children: z.array(z.lazy(() => Tree)) });

describe('toCrd', () => {
  it.each<[string, z.ZodType, RegExp]>([
    ['a date', z.date().optional(), /field: JSON has no dates/],
    ['a bigint in a list', z.array(z.object({ id: z.bigint() })), /field\[\]\.id: JSON has no bigints/],
    ['a set in a record', z.record(z.string(), z.set(z.string())), /field\[\*\]: JSON has no sets/],
    ['recursion', Tree, /field\.children\[\]: it contains itself/],
    ['two types', z.union([z.string(), z.boolean()]), /field: it may be boolean or string/],
    ['a fraction or a string', z.union([z.number(), z.string()]), /field: it may be number or string/],
    ['a mixed tuple', z.tuple([z.string(), z.boolean()]), /field\[\]: it may be boolean or string/],
    [
      'variants that disagree',
      z.union([z.object({ a: z.string() }), z.object({ a: z.array(z.string()) })]),
      /field\.a: it may be array or string/,
    ],
    ['a look-ahead', z.string().regex(/^(?!kube-)/), /field: the API server cannot run/],
    ['a back-reference', z.string().regex(/(a)\1/), /field: the API server cannot run/],
    ['a changing default', z.string().default(() => crypto.randomUUID()), /field: its default differs/],
    [
      'a rule on a branch that nothing tells from the other',
      z.union([
        z
          .string()
          .min(5)
          .meta({ 'x-kubernetes-validations': [{ rule: 'self != "abcde"' }] }),
        z.string().max(2),
      ]),
      /field: the CEL rule .* is on one branch of a union/,
    ],
    ['only null', z.null(), /field: it has no value but null/],
    ['never', z.never().optional(), /field: a CRD cannot forbid/],
  ])('refuses %s, naming the kind and the field', (_, field, problem) => {
    const Thing = defineResource({ ...names, spec: z.object({ outer: z.object({ field }) }) });

    expect(() => toCrd(Thing)).toThrow(
      /^Cannot make a CustomResourceDefinition of Thing: spec\.outer\.field/,
    );
    expect(() => toCrd(Thing)).toThrow(problem);
  });

  it.each<[v.GenericSchema, string]>([
    [v.date(), 'JSON has no dates'],
    [v.optional(v.string(), () => crypto.randomUUID()), 'its default differs'],
  ])('names the field of a valibot schema that it refuses', (field, problem) => {
    const spec = toStandardJsonSchema(v.object({ field }));

    expect(() => toCrd(defineResource({ ...names, spec }))).toThrow(`spec.field: ${problem}`);
  });

  it.each<[z.ZodType, object]>([
    [z.number().gt(0).lt(0.5), { minimum: 0, exclusiveMinimum: true, maximum: 0.5, exclusiveMaximum: true }],
    [z.number().multipleOf(1.5), { multipleOf: 1.5 }],
    [z.number().gt(0).lt(1).multipleOf(0.25), { multipleOf: 0.25 }],
    [z.string().regex(/^[\w-.]{1,1000}[^\s][\s\S]\/$/), { pattern: '^[\\w-.]{1,1000}[^\\s][\\s\\S]\\/$' }],
    [z.string().trim().min(1), { minLength: 1 }],
    [z.string().meta({ format: 'uri' }), { format: 'uri' }],
    [z.email(), { format: 'email' }],
    [z.iso.datetime(), { format: 'date-time' }],
  ])('keeps each check that the server runs correctly', (field, keywords) => {
    const [version] = toCrd(defineResource({ ...names, spec: z.object({ field }) })).spec.versions;

    expect(version?.schema?.openAPIV3Schema?.properties?.spec?.properties?.field).toMatchObject(keywords);
  });

  it('refuses a spec that is no object, a status that is a record, and a kind with no schema', () => {
    const status = z.record(z.string(), z.int());

    expect(() => toCrd(defineResource({ ...names, spec: z.string() }))).toThrow('spec: it must be an object');
    expect(() => toCrd(defineResource({ ...names, status }))).toThrow('status: it cannot be a record');
    expect(() => toCrd(ConfigMap)).toThrow('ConfigMap: it has no schema');
  });

  it('takes a schema from any library', () => {
    const json = { type: 'object', properties: { size: { type: ['integer', 'null'], minimum: 1 } } };
    const jsonSchema = { input: () => json, output: () => json };
    const validate = (value: unknown) => ({ value });
    const spec = { '~standard': { version: 1 as const, vendor: 'other', validate, jsonSchema } };

    const [version] = toCrd(defineResource({ ...names, spec })).spec.versions;

    expect(version?.schema?.openAPIV3Schema?.properties?.spec).toStrictEqual({
      type: 'object',
      default: {},
      properties: { size: { type: 'integer', minimum: 1, nullable: true } },
    });
  });

  it('gives each caller a copy of its own', () => {
    const Thing = defineResource({ ...names, spec: z.object({}) });
    const conditionsOf = (crd: ReturnType<typeof toCrd>) =>
      crd.spec.versions[0]?.schema?.openAPIV3Schema?.properties?.status?.properties?.conditions;

    delete conditionsOf(toCrd(Thing))?.items;

    expect(conditionsOf(toCrd(Thing))?.items).toBeDefined();
  });
});
