import { createManager, toCrd, type ManagerOptions } from 'kubeactor';
import type { PolicyRule } from 'kubeactor/kinds';
import { createHttpCluster } from '@kubeactor/node';
import type { TestContext } from 'vitest';
import { api, controlPlane, freshNamespace, installCrd, type AdminAccess } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { Gadget } from '../support/gadget.ts';
import { startProxy } from '../support/proxy.ts';
import { recordingLogger, userOf, type LogLine } from '../support/world.ts';

/** A namespace on a real server, and a user who works in it. */
export async function openNamespace(test: TestContext, plane = controlPlane) {
  await installCrd(toCrd(Gadget), plane);
  const namespace = await freshNamespace(plane);
  const cluster = createHttpCluster({ kubeconfig: plane.kubeconfig });
  test.onTestFinished(() => cluster.close());
  return { namespace, cluster, user: userOf(cluster, namespace) };
}

/** A manager behind a proxy of its own, not yet started. With `token`, it signs in as that user. */
export async function operatorOn(
  test: TestContext,
  { token, ...options }: ManagerOptions & { token?: string },
  plane: AdminAccess = controlPlane,
) {
  const proxy = await startProxy({ url: plane.url, ca: plane.ca, token: token ?? plane.token });
  const logs: LogLine[] = [];
  const manager = createManager({
    kubeconfig: proxy.kubeconfig,
    logger: recordingLogger(logs),
    shutdownTimeoutMs: 500,
    ...options,
  });
  test.onTestFinished(async () => {
    await manager.stop();
    await proxy.close();
  });
  return { manager, proxy, logs };
}

/** A service account in `home` with no permission, and a way to give it some in one namespace. */
export async function accountIn(home: string) {
  const accounts = `/api/v1/namespaces/${home}/serviceaccounts`;
  await api('POST', accounts, { metadata: { name: 'operator' } });
  const { status } = await api<{ status: { token: string } }>('POST', `${accounts}/operator/token`, {
    spec: {},
  });
  async function grant(namespace: string, rules: PolicyRule[]) {
    const [path, metadata] = [
      `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`,
      { name: 'operator' },
    ];
    await api('POST', `${path}/roles`, { metadata, rules });
    await api('POST', `${path}/rolebindings`, {
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'operator' },
      subjects: [{ kind: 'ServiceAccount', name: 'operator', namespace: home }],
    });
    const asAccount = { ...controlPlane, token: status.token };
    await eventually(() =>
      api('GET', `/apis/engine.test/v1/namespaces/${namespace}/gadgets`, undefined, asAccount),
    );
  }
  return { token: status.token, grant };
}
