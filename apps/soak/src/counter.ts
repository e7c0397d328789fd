import { defineResource, type ObjectOf } from 'kubeactor';
import { z } from 'zod';

export const Counter = defineResource({
  group: 'soak.example.com',
  version: 'v1',
  kind: 'Counter',
  spec: z.object({ value: z.int() }),
  status: z.object({ value: z.int().optional() }),
});

export type Counter = ObjectOf<typeof Counter>;
