import { isDeepStrictEqual } from 'node:util';
import { Secret } from 'kubeactor/kinds';
import { labelsOf, TENANT_LABEL, type RemoteCopy, type Tenant, type TenantContext } from './tenant.ts';

// Nothing in another cluster can be a child. So a label says whose the copy is, and the status where it is.

function isCopyOf(tenant: Tenant, { metadata }: Secret): boolean {
  return metadata.labels?.[TENANT_LABEL] === tenant.metadata.name;
}

/** Removes the copy that the status names, if there is one. */
export async function removeRemoteCopy(tenant: Tenant, ctx: TenantContext): Promise<void> {
  if (!tenant.status?.remoteCopy) return;
  const { kubeconfig, namespace, name } = tenant.status.remoteCopy;
  // A cluster that has been given up must not hold the Tenant for ever.
  if (await ctx.get(Secret, kubeconfig)) {
    const cluster = await ctx.remote({ secret: kubeconfig });
    const copy = await cluster.get(Secret, { namespace, name });
    if (copy && isCopyOf(tenant, copy)) await cluster.delete(Secret, copy.metadata);
  } else {
    const message = `Secret ${kubeconfig.name} is gone, so the copy ${namespace}/${name} stays in its cluster.`;
    ctx.event({ type: 'Warning', reason: 'CopyLeftBehind', message });
  }
  ctx.setStatus({ remoteCopy: undefined });
}

/** Leaves a copy of the Secret where the spec wants one, and none anywhere else. */
export async function syncRemoteCopy(
  tenant: Tenant,
  ctx: TenantContext,
  secret: Secret | undefined,
): Promise<void> {
  const { remote } = tenant.spec;
  const wanted: RemoteCopy | undefined = remote && secret && { ...remote, name: secret.metadata.name };
  if (!isDeepStrictEqual(wanted, tenant.status?.remoteCopy)) await removeRemoteCopy(tenant, ctx);
  if (!wanted || !secret) return;

  const { kubeconfig, namespace, name } = wanted;
  const cluster = await ctx.remote({ secret: kubeconfig });
  // Tracked, so that a copy which is changed or deleted there is put right.
  const existing = await cluster.get(Secret, { namespace, name }, { track: true });
  if (existing && !isCopyOf(tenant, existing))
    throw new Error(
      `The remote cluster has another Secret ${namespace}/${name}. Remove it, or choose another namespace.`,
    );

  // Recorded first, so that no crash can leave a copy that nothing remembers.
  ctx.setStatus({ remoteCopy: wanted });
  await ctx.flushStatus();
  const metadata = { namespace, name, labels: labelsOf(tenant) };
  await cluster.apply(Secret, { metadata, type: secret.type, data: secret.data });
}
