import { defineResource, toCrd } from 'kubeactor';
import type { JobTemplateSpec } from 'kubeactor/kinds';
import { schemaOf } from 'kubeactor/schemas';
import { beforeAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { SCHEMAS } from '../../packages/core/src/crd/built-in/schemas.generated.ts';
import { api, installCrd, kubectlApply, uniqueName } from '../support/control-plane.ts';

const names = { group: `${uniqueName()}.example.com`, version: 'v1', scope: 'Cluster' } as const;
const jobTemplate = z.custom<JobTemplateSpec>().meta(schemaOf('JobTemplateSpec')).describe('What to run.');
const Schedule = defineResource({ ...names, kind: 'Schedule', spec: z.object({ jobTemplate }) });

async function store(template: unknown): Promise<unknown> {
  const object = {
    apiVersion: `${names.group}/v1`,
    kind: 'Schedule',
    metadata: { name: 'a' },
    spec: { jobTemplate: template },
  };
  const path = `/apis/${names.group}/v1/schedules?dryRun=All&fieldValidation=Strict`;
  return (await api<typeof object>('POST', path, object)).spec.jobTemplate;
}

const withContainers = (...containers: object[]) => ({
  metadata: { labels: { of: 'job' } },
  spec: { template: { metadata: { labels: { of: 'pod' }, annotations: { a: 'b' } }, spec: { containers } } },
});

describe('a field with the schema of a built-in type', () => {
  // A client-side apply keeps a copy of the CRD in an annotation, which limits its size.
  beforeAll(() => kubectlApply([toCrd(Schedule)]).then(() => installCrd(toCrd(Schedule))));

  it("keeps a template's labels, quantities and named ports, and adds only Kubernetes' own defaults", async () => {
    const container = {
      name: 'c',
      resources: { limits: { cpu: 1, memory: '1Gi' } },
      readinessProbe: { httpGet: { port: 'http' } },
    };

    expect(await store(withContainers({ ...container, ports: [{ containerPort: 80 }] }))).toStrictEqual(
      withContainers({ ...container, ports: [{ containerPort: 80, protocol: 'TCP' }] }),
    );
  });

  it.each([
    ['a spec that is no object', { spec: 42 }, 'must be of type object'],
    ['a misspelt field', { spec: { ...withContainers().spec, backofLimit: 1 } }, 'unknown field'],
    ['two containers of one name', withContainers({ name: 'c' }, { name: 'c' }), 'Duplicate value'],
    ['a container with no name', withContainers({ image: 'i' }), 'name: Required value'],
    [
      'a malformed quantity',
      withContainers({ name: 'c', resources: { limits: { memory: '1GB' } } }),
      'should match',
    ],
    [
      'a port that is neither a number nor a name',
      withContainers({ name: 'c', readinessProbe: { httpGet: { port: true } } }),
      'httpGet.port',
    ],
  ])('refuses %s', async (_, template, problem) => {
    await expect(store(template)).rejects.toThrow(problem);
  });

  it('can have any of the types', async () => {
    const all = (Object.keys(SCHEMAS) as (keyof typeof SCHEMAS)[]).map(
      (name) => [name, z.custom().meta(schemaOf(name)).optional()] as const,
    );
    const BATCH = 100;

    for (let at = 0; at < all.length; at += BATCH) {
      const crd = toCrd(
        defineResource({
          ...names,
          kind: 'All',
          spec: z.object(Object.fromEntries(all.slice(at, at + BATCH))),
        }),
      );
      const created = api(
        'POST',
        '/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All&fieldValidation=Strict',
        crd,
      );
      await expect(created).resolves.toMatchObject({ spec: crd.spec });
    }
    expect(() => schemaOf('PodTemplatSpec' as never)).toThrow('Did you mean PodTemplateSpec?');
  });
});
