import { defineController, defineResource } from 'kubeactor';
import { ConfigMap } from 'kubeactor/kinds';
import { z } from 'zod';

export const Greeting = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Greeting',
  spec: z.object({ message: z.string() }),
  status: z.object({ length: z.int().optional(), note: z.string().optional() }),
});

export const greetings = defineController(Greeting, {
  owns: [ConfigMap],
  async reconcile(greeting, ctx) {
    await ctx.apply(ConfigMap, { data: { message: greeting.spec.message } });
    ctx.setStatus({ length: greeting.spec.message.length });
    ctx.setCondition({ type: 'Ready', status: true, reason: 'Published' });
  },
});
