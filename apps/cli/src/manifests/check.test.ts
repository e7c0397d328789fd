import { crdWithoutConversion, defineResource, type Resource } from '@kubeactor/core';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import type { Crd } from '../crds/crd.ts';
import { breakingChanges } from './check.ts';

const define = defineResource as (options: object) => Resource;
const crdOf = (options: object): Crd =>
  crdWithoutConversion(
    define({
      group: 'example.com',
      version: 'v1',
      kind: 'Thing',
      spec: z.object({ a: z.int().optional() }),
      ...options,
    }),
  ) as Crd;

function changesOfField(before: z.ZodType, after: z.ZodType): string[] {
  const [old, current] = [before, after].map((field) =>
    crdOf({ spec: z.object({ id: z.string(), list: z.array(z.object({ field })) }) }),
  );
  return breakingChanges(old as Crd, current as Crd, false);
}

const rule = (text: string, message = 'No.') => ({ 'x-kubernetes-validations': [{ rule: text, message }] });
const tagged = (...tags: string[]) => z.union(tags.map((tag) => z.object({ type: z.literal(tag) })));
const format = (name: string) => z.int().meta({ crd: { format: name } });

describe('a change to a field', () => {
  it.each<[z.ZodType, z.ZodType, string]>([
    [z.object({ a: z.int() }), z.object({}), '.a: it was removed'],
    [z.int().optional(), z.int(), ': it is newly required'],
    [z.object({}), z.object({ a: z.int() }), '.a: it is newly required'],
    [z.int(), z.string(), ': its type changed from integer to string'],
    [
      z.record(z.string(), z.int()),
      z.record(z.string(), z.string()),
      '[*]: its type changed from integer to string',
    ],
    [z.int().max(9), z.int().max(8), ': its maximum narrowed from 9 to 8'],
    [z.number().min(0), z.number().gt(0), ': its minimum narrowed from 0 to 0 (exclusive)'],
    [z.string(), z.string().max(5), ': it has a new maxLength of 5'],
    [z.array(z.int()).min(1), z.array(z.int()).min(2), ': its minItems narrowed from 1 to 2'],
    [z.int().multipleOf(2), z.int().multipleOf(4), ': its multipleOf narrowed from 2 to 4'],
    [z.enum(['a', 'b']), z.enum(['a', 'c']), ': its enum no longer has "b"'],
    [z.enum(['a', 'b']).nullable(), z.enum(['a']).nullable(), ': its enum no longer has "b"'],
    [z.string(), z.enum(['a']), ': it now takes only "a"'],
    [z.string(), z.string().regex(/a/), ': it has the new pattern "a", which may refuse stored values'],
    [z.int().nullable(), z.int(), ': it can no longer be null'],
    [z.int().default(1), z.int().default(2), ': its default of 1 changed to 2'],
    [z.looseObject({}), z.object({}), ': it no longer keeps undeclared fields'],
    [
      z.int(),
      z.int().meta(rule('self > 0')),
      ': it has the new CEL rule "self > 0", which may refuse stored values',
    ],
    [
      z.array(z.int()),
      z.array(z.int()).meta({ 'x-kubernetes-list-type': 'set' }),
      ': its x-kubernetes-list-type changed from "atomic" to "set"',
    ],
    [format('int64').min(0), format('int32').min(0), ': it has a new maximum of 2147483647'],
  ])('is found, with its path (%#)', (before, after, finding) => {
    expect(changesOfField(before, after)).toEqual([`v1: spec.list[].field${finding}`]);
  });

  it.each<[z.ZodType, z.ZodType]>([
    [
      z.object({}),
      z.object({ a: z.int().optional(), b: z.int().default(1), c: z.object({ d: z.int() }).optional() }),
    ],
    [z.int(), z.int().optional().describe('New words.')],
    [z.int().min(1).max(8), z.int().gt(0).max(9)],
    [z.int().multipleOf(4), z.int().multipleOf(2)],
    [z.enum(['a']), z.enum(['b', 'a']).nullable()],
    [z.enum(['a']).nullable(), z.enum(['a', 'b.c']).nullable()],
    [z.enum(['a']), z.string()],
    [z.string().regex(/a/).max(5), z.string()],
    [z.int().meta(rule('self > 0')), z.int().meta(rule('self  >  0', 'Other words.'))],
    [z.object({}), z.looseObject({})],
    [tagged('a', 'b'), tagged('a', 'b', 'c')],
    [format('int32'), format('int64')],
  ])('is let through if it only widens or adds (%#)', (before, after) => {
    expect(changesOfField(before, after)).toEqual([]);
  });
});

describe('a change to a CRD', () => {
  const status = z.object({ a: z.int() });
  const scale = { specReplicasPath: '.spec.a', statusReplicasPath: '.status.a' };

  it.each<[object, object, string]>([
    [{}, { version: 'v2' }, 'v1: the version was dropped, and objects are stored in it'],
    [{ versions: { v2: {} } }, {}, 'v2: the version was dropped, and clients may still use it'],
    [
      { versions: { v2: {} } },
      { versions: { v2: { served: false } } },
      'v2: the version is no longer served',
    ],
    [{}, { scope: 'Cluster' }, 'scope changed from Namespaced to Cluster'],
    [{ shortNames: ['th'] }, {}, 'the short name th was removed'],
    [{}, { status: false }, 'v1: status: its subresource was removed'],
    [{ status, scale }, { status }, 'v1: the scale subresource was removed'],
    [{ selectableFields: ['.spec.a'] }, {}, 'v1: spec.a: it is no longer selectable'],
    [{ fields: { data: z.int() } }, {}, 'v1: data: it was removed'],
    [
      {},
      { storage: 'v2', versions: { v2: { spec: z.object({}) } } },
      'v2, which takes over storage from v1 with no conversion: spec.a: it was removed',
    ],
  ])('is found (%#)', (before, after, finding) => {
    expect(breakingChanges(crdOf(before), crdOf(after), false)).toContain(finding);
  });

  it('may drop a version that is not served, unless the cluster says that objects are stored in it', () => {
    const before = crdOf({ versions: { v1beta1: { served: false } } });

    expect(breakingChanges(before, crdOf({ versions: { v2: {} } }), false)).toEqual([]);
    expect(
      breakingChanges({ ...before, status: { storedVersions: ['v1beta1', 'v1'] } }, crdOf({}), false),
    ).toHaveLength(1);
  });
});
