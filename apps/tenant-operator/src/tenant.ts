import { defineResource, type Context, type ObjectOf } from 'kubeactor';
import { z } from 'zod';

/** The ClusterRoles that every cluster has for the users of a namespace. */
export const ROLES = ['admin', 'edit', 'view'] as const;

/** On all that is made for a Tenant, with its name as the value. */
export const TENANT_LABEL = 'example.com/tenant';

const secretRef = z.object({ namespace: z.string().min(1), name: z.string().min(1) });

const remote = z.object({
  kubeconfig: secretRef.describe("A Secret with the cluster's kubeconfig under the key `value`."),
  namespace: z.string().min(1).describe('Where the copy goes. It must exist.'),
});
const remoteCopy = remote.extend({ name: z.string() });

export const Tenant = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Tenant',
  scope: 'Cluster',
  spec: z.object({
    namespaces: z
      .array(z.string().regex(/^[a-z0-9]([a-z0-9-]{0,28}[a-z0-9])?$/))
      .max(100)
      .describe(
        "Each follows the Tenant's name and a dash. Removing one deletes it, with all that is in it.",
      ),
    members: z
      .array(z.object({ kind: z.enum(['User', 'Group']), name: z.string().min(1), role: z.enum(ROLES) }))
      .default([]),
    quota: z.record(z.string(), z.string()).optional().describe('The hard limits of each namespace.'),
    secret: secretRef.optional().describe('Copied into each namespace, such as to pull images with.'),
    remote: remote.optional().describe('Another cluster that gets a copy of the Secret.'),
  }),
  status: z.object({
    accountId: z.string().describe("The Tenant's account in the billing service."),
    remoteCopy: remoteCopy.describe('Where a copy may be, so that it can be removed when the spec moves on.'),
  }),
  rules: [
    {
      rule: "self.metadata.name.matches('^[a-z0-9]{1,32}$')",
      message: 'The name begins those of its namespaces, so it has up to 32 letters and digits.',
    },
  ],
  printerColumns: [
    { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
  ],
});

export type Tenant = ObjectOf<typeof Tenant>;
export type TenantContext = Context<Tenant>;
export type RemoteCopy = z.infer<typeof remoteCopy>;

export function labelsOf({ metadata }: Tenant): Record<string, string> {
  return { [TENANT_LABEL]: metadata.name };
}
