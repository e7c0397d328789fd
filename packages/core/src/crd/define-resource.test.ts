import { describe, expect, expectTypeOf, it } from 'vitest';
import { z } from 'zod';
import { defineResource } from './define-resource.ts';
import type { Condition } from '../api/object.ts';
import type { ObjectOf } from '../api/resource.ts';

const names = { group: 'example.com', version: 'v1', kind: 'Thing' };
const spec = z.object({ size: z.int().default(1), since: z.iso.date().transform((day) => new Date(day)) });

describe('defineResource', () => {
  it('is namespaced by default, and has a definition only with a schema', () => {
    expect(defineResource(names)).toStrictEqual({ ...names, plural: 'things', scope: 'Namespaced' });
    expect(defineResource({ ...names, spec }).definition?.spec).toBe(spec);
  });

  it.each([
    ['Policy', 'policies'],
    ['Gateway', 'gateways'],
    ['Ingress', 'ingresses'],
    ['Prometheus', 'prometheuses'],
    ['Alias', 'aliases'],
    ['Sandbox', 'sandboxes'],
    ['Patch', 'patches'],
    ['Analysis', 'analyses'],
    ['Settings', 'settings'],
  ])('makes the plural of %s %s', (kind, plural) => {
    expect(defineResource({ ...names, kind }).plural).toBe(plural);
  });

  it.each<[object, string]>([
    [{ kind: 'my-thing' }, 'kind is "my-thing"'],
    [{ kind: undefined }, 'kind is undefined'],
    [{ group: 'example.com/v1' }, 'group is "example.com/v1"'],
    [{ group: 'example' }, 'with a dot'],
    [{ version: 'V1' }, 'version is "V1"'],
    [{ plural: '../secrets' }, 'plural is "../secrets"'],
    [{ scope: 'cluster' }, 'must be "Namespaced" or "Cluster"'],
    [{ shortNames: ['T'] }, 'a short name is "T"'],
    [{ printerColumns: [{ name: 'Size', type: 'integer', jsonPath: 'spec.size' }] }, 'starts with a dot'],
    [{ spec: { size: z.int() } }, 'spec must implement Standard Schema'],
    [{ status: null }, 'status must implement Standard Schema'],
    [{ spec: undefined, shortNames: ['t'] }, 'need a spec or status schema'],
  ])('refuses %j', (change, message) => {
    expect(() => defineResource({ ...names, spec, ...change })).toThrow(message);
  });

  it('types an object from its schemas and its scope', () => {
    const status = z.object({ phase: z.string() });
    const Thing = defineResource({ ...names, spec, status });
    const Global = defineResource({ ...names, scope: 'Cluster', status });

    expect([Thing.scope, Global.scope]).toEqual(['Namespaced', 'Cluster']);
    expectTypeOf<ObjectOf<typeof Thing>['spec']>().toEqualTypeOf<{ size: number; since: Date }>();
    expectTypeOf<ObjectOf<typeof Thing>['status']>().toEqualTypeOf<
      { phase?: string; conditions?: Condition[]; observedGeneration?: number } | undefined
    >();
    expectTypeOf<ObjectOf<typeof Thing>['metadata']['namespace']>().toEqualTypeOf<string>();
    expectTypeOf<ObjectOf<typeof Global>['metadata']['namespace']>().toEqualTypeOf<string | undefined>();
    expectTypeOf<ObjectOf<typeof Global>>().not.toHaveProperty('spec');
  });

  it("types someone else's kind from the type argument", () => {
    const Theirs = defineResource<{ spec: { secretName: string } }>({ ...names, scope: 'Cluster' });

    expect(Theirs.scope).toBe('Cluster');
    expectTypeOf<ObjectOf<typeof Theirs>['spec']>().toEqualTypeOf<{ secretName: string }>();
  });
});
