import { cached, defineController, optional } from 'kubeactor';
import { ClusterRole, Namespace, ResourceQuota, RoleBinding, Secret } from 'kubeactor/kinds';
import { applyNamespace, ServiceMonitor } from './namespace.ts';
import { removeRemoteCopy, syncRemoteCopy } from './remote-copy.ts';
import { ROLES, Tenant, TENANT_LABEL } from './tenant.ts';

/** Of all the cluster's Secrets, only the copies are kept in memory. */
const Copies = cached(Secret, { labelSelector: TENANT_LABEL });

const tenants = defineController(Tenant, {
  owns: [RoleBinding, Copies, ResourceQuota, optional(ServiceMonitor), Namespace],
  standardConditions: true,
  // Whoever hands out a role must hold it, or be allowed to bind it.
  rbac: [{ kind: ClusterRole, verbs: ['bind'], names: ROLES }],

  async reconcile(tenant, ctx) {
    const { metadata, spec } = tenant;
    // The Tenant runs again when this Secret changes, goes or appears.
    const secret = spec.secret && (await ctx.get(Secret, spec.secret, { track: true }));

    for (const suffix of spec.namespaces)
      await applyNamespace(tenant, ctx, `${metadata.name}-${suffix}`, secret);
    await ctx.prune();
    // Last, so that a cluster that is down holds up nothing at home.
    await syncRemoteCopy(tenant, ctx, secret);

    if (spec.secret && !secret) {
      const message = `There is no Secret ${spec.secret.namespace}/${spec.secret.name}.`;
      ctx.setCondition({ type: 'Ready', status: false, reason: 'SecretMissing', message });
    }
  },

  // The garbage collector takes the children.
  finalize: removeRemoteCopy,
});

export default [tenants];
