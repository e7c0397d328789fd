import { defineResource } from 'kubeactor';
import { z } from 'zod';

export const Greeting = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Greeting',
  spec: z.object({ message: z.string().min(1) }),
  status: z.object({ length: z.int() }),
  printerColumns: [
    { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  ],
});
