// Never run. It compiles only while each marked line does not.
import { cached, defineController, defineResource, type ObjectOf, type RunOptions } from 'kubeactor';
import { ConfigMap, Deployment, Node, Pod, type PodTemplateSpec } from 'kubeactor/kinds';
import { createTestEnv, startControlPlane } from 'kubeactor/testing';
import { z } from 'zod';

export const Fleet = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Fleet',
  spec: z.object({
    size: z.int().default(1),
    template: z.custom<PodTemplateSpec>().meta({ type: 'object' }),
  }),
  status: z.object({ phase: z.enum(['Growing', 'Grown']) }),
});

export const Certificate = defineResource<{ spec: { secretName: string } }>({
  group: 'example.org',
  version: 'v1',
  kind: 'Certificate',
});

export const Pods = cached(Pod, { metadataOnly: true });
export const templateOf = (deployment: Deployment) => deployment.spec?.template;
export const metadataOf = (fleet: ObjectOf<typeof Fleet>) => fleet.metadata;
export const sizeOf = (fleet: ObjectOf<typeof Fleet>): number => fleet.spec.size;
export const envOf = (setup: RunOptions['setup']) => createTestEnv({ setup });

export const fleets = defineController(Fleet, {
  owns: [Deployment],
  async reconcile(fleet, ctx) {
    await ctx.apply(Deployment, { spec: { replicas: fleet.spec.size, template: fleet.spec.template } });
    ctx.setStatus({ phase: 'Grown' });
    const node = await ctx.get(Node, { name: 'a' });
    const [certificate] = await ctx.list(Certificate, { namespace: fleet.metadata.namespace });
    const seen: unknown[] = [
      node?.status?.conditions?.[0]?.lastHeartbeatTime?.length,
      certificate?.spec.secretName,
    ];

    // @ts-expect-error a misspelt spec field
    seen.push(fleet.spec.sise);
    // @ts-expect-error a misspelt field of an embedded type
    seen.push(fleet.spec.template.spec?.contaners);
    // @ts-expect-error a misspelt status field, read
    seen.push(fleet.status?.phaze);
    // @ts-expect-error a misspelt status field, written
    ctx.setStatus({ phaze: 'Grown' });
    // @ts-expect-error a status value that the schema lacks
    ctx.setStatus({ phase: 'Shrunk' });
    // @ts-expect-error a misspelt field of someone else's kind
    seen.push(certificate?.spec.secret);
    // @ts-expect-error a misspelt field of a child
    await ctx.apply(Deployment, { spec: { replica: 1 } });
    // @ts-expect-error a number where a ConfigMap holds text
    await ctx.apply(ConfigMap, { data: { size: fleet.spec.size } });
    // @ts-expect-error an object that may be missing
    seen.push((await ctx.get(Pod, { name: 'a' })).spec);
  },
});

// @ts-expect-error a misspelt option
await startControlPlane({ controlers: [] });
