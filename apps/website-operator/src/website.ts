import { defineResource, type ObjectOf } from 'kubeactor';
import { z } from 'zod';

export const Website = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Website',
  shortNames: ['site'],
  spec: z.object({
    host: z
      .string()
      .max(253)
      .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/)
      .describe('The lower-case DNS name to route here. The first Website to claim a host keeps it.'),
    image: z.string().min(1).default('nginx:1.29').describe('Serves /usr/share/nginx/html on port 80.'),
    replicas: z.int32().min(0).default(1),
    content: z.string().default('').describe('The text of index.html.'),
  }),
  status: z.object({ readyReplicas: z.int() }),
  printerColumns: [
    { name: 'Host', type: 'string', jsonPath: '.spec.host' },
    { name: 'Replicas', type: 'integer', jsonPath: '.status.readyReplicas' },
    { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
  ],
});

export type Website = ObjectOf<typeof Website>;
