import { Canary } from '@kubeactor/canary-operator/canary';
import type { Stage } from '@kubeactor/cli/stage';
import { ROUTES } from '@kubeactor/website-operator/routes';
import { Website } from '@kubeactor/website-operator/website';
import { isNotFound, toCrd, type Client, type Resource } from 'kubeactor';
import { ConfigMap, CustomResourceDefinition, Namespace } from 'kubeactor/kinds';
import { until } from './until.ts';

/** Notes something to undo at the end. The last one noted is undone first. */
export type Defer = (undo: () => Promise<unknown>) => void;

const KINDS: readonly Resource[] = [Website, Canary];
const FINALIZE_TIMEOUT_MS = 30_000;

/** Creates what the operators need and the cluster lacks. What was there already is neither changed nor removed. */
export async function install(
  client: Client,
  stage: Stage,
  signal: AbortSignal,
  defer: Defer,
): Promise<void> {
  for (const kind of KINDS) {
    const crd = toCrd(kind);
    if (await client.get(CustomResourceDefinition, { name: crd.metadata.name })) continue;
    const { name, uid } = (await client.create(CustomResourceDefinition, crd)).metadata;
    // Deleting a definition deletes its objects, and someone else may have made some by then.
    defer(
      async () =>
        (await client.list(kind)).length === 0 && client.delete(CustomResourceDefinition, { name, uid }),
    );
    await until(signal, () => isServed(client, kind));
  }
  if (stage.isThrowaway) return;

  const { name, uid } = (await client.create(Namespace, { metadata: { name: stage.namespace } })).metadata;
  defer(() => client.delete(Namespace, { name, uid }));
  if (await client.get(ConfigMap, ROUTES)) return;
  defer(async () => {
    const routes = await client.get(ConfigMap, ROUTES);
    if (routes && Object.keys(routes.data ?? {}).length === 0)
      await client.delete(ConfigMap, routes.metadata);
  });
}

async function isServed(client: Client, kind: Resource): Promise<boolean> {
  try {
    await client.list(kind);
    return true;
  } catch (error) {
    if (isNotFound(error)) return false;
    throw error;
  }
}

/** Must run while the operators do, or their finalizers would hold the namespace for ever. */
export async function deleteObjects(client: Client, namespace: string): Promise<void> {
  await until(AbortSignal.timeout(FINALIZE_TIMEOUT_MS), async () => {
    let left = 0;
    for (const kind of KINDS) {
      const objects = await client.list(kind, { namespace });
      for (const { metadata } of objects) await client.delete(kind, { namespace, name: metadata.name });
      left += objects.length;
    }
    return left === 0;
  });
}
