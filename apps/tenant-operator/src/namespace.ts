import { defineResource } from 'kubeactor';
import { ClusterRole, Namespace, ResourceQuota, RoleBinding, Secret } from 'kubeactor/kinds';
import { labelsOf, ROLES, type Tenant, type TenantContext } from './tenant.ts';

/** The Prometheus operator's kind, as far as it is used here. A cluster may not have it. */
export const ServiceMonitor = defineResource<{
  spec: { selector: { matchLabels: Record<string, string> }; endpoints: { port: string }[] };
}>({ group: 'monitoring.coreos.com', version: 'v1', kind: 'ServiceMonitor' });

/** Applies one of a Tenant's namespaces, and all that belongs in it. */
export async function applyNamespace(
  tenant: Tenant,
  ctx: TenantContext,
  namespace: string,
  secret: Secret | undefined,
): Promise<void> {
  const { members, quota } = tenant.spec;
  const labels = labelsOf(tenant);
  const named = (name: string) => ({ namespace, name, labels });

  await ctx.apply(Namespace, { metadata: { name: namespace, labels } });
  // The quota is in place before anyone may create something.
  if (quota) await ctx.apply(ResourceQuota, { metadata: named('tenant'), spec: { hard: quota } });

  for (const role of ROLES) {
    const subjects = members
      .filter((member) => member.role === role)
      .map(({ kind, name }) => ({ apiGroup: ClusterRole.group, kind, name }));
    if (subjects.length === 0) continue;
    const roleRef = { apiGroup: ClusterRole.group, kind: ClusterRole.kind, name: role };
    await ctx.apply(RoleBinding, { metadata: named(`tenant-${role}`), roleRef, subjects });
  }

  if (secret)
    await ctx.apply(Secret, { metadata: named(secret.metadata.name), type: secret.type, data: secret.data });

  if (await ctx.serves(ServiceMonitor)) {
    await ctx.apply(ServiceMonitor, {
      metadata: named('tenant'),
      spec: {
        selector: { matchLabels: { 'example.com/monitored': 'true' } },
        endpoints: [{ port: 'metrics' }],
      },
    });
  }
}
