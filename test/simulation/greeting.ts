import { defineController, defineResource } from '@kubeactor/core';
import { ConfigMap } from '@kubeactor/core/kinds';
import type { TestEnv } from '@kubeactor/testing';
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

export function greet(env: TestEnv, message: string, name = 'hello'): Promise<unknown> {
  return env.apply(Greeting, { metadata: { name }, spec: { message } });
}
