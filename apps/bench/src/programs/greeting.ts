import { defineResource, type Context, type ObjectOf } from 'kubeactor';
import { ConfigMap } from 'kubeactor/kinds';
import { z } from 'zod';

export const Greeting = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Greeting',
  spec: z.object({ message: z.string() }),
  status: z.object({ length: z.int().optional() }),
});
type Greeting = ObjectOf<typeof Greeting>;

export const greetingOptions = {
  owns: [ConfigMap],
  reconcile: async (greeting: Greeting, ctx: Context<Greeting>): Promise<void> => {
    await ctx.apply(ConfigMap, { data: { message: greeting.spec.message } });
    ctx.setStatus({ length: greeting.spec.message.length });
    ctx.setCondition({ type: 'Ready', status: true, reason: 'Published' });
  },
};
