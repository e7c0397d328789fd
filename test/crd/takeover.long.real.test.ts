// Follows docs/kubebuilder.md, with the page's own code, against what a kubebuilder operator leaves in a cluster.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createManager, type KubeObject } from 'kubeactor';
import type { Deployment, Lease } from 'kubeactor/kinds';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { codeBlocksOf } from '../docs/code-blocks.ts';
import { api, controlPlane, freshNamespace, installCrd, kubectl } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { Folder } from '../support/folder.ts';
import { ROOT, startScript } from '../support/process.ts';
import { recordingLogger, type LogLine } from '../support/world.ts';

const CRD_FILE = join(ROOT, 'test/crd/memcached.yaml');
const FINALIZER = 'cache.example.com/finalizer';
const LEASE = '86f835c3.example.com';
const AS_OLD_OPERATOR = '?fieldManager=manager';

type Memcached = KubeObject & { status?: object };

/** An object with its finalizer and its child, and the Lease, as controller-runtime writes them. */
async function playOldOperator(namespace: string) {
  const paths = {
    memcached: `/apis/cache.example.com/v1/namespaces/${namespace}/memcacheds`,
    deployment: `/apis/apps/v1/namespaces/${namespace}/deployments`,
    lease: `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`,
  };
  const type = { apiVersion: 'cache.example.com/v1', kind: 'Memcached' };
  await api('POST', paths.memcached, { ...type, metadata: { name: 'a' }, spec: { size: 3 } });
  const memcached = await api<Memcached>('PATCH', `${paths.memcached}/a${AS_OLD_OPERATOR}`, {
    metadata: { finalizers: [FINALIZER] },
  });
  const owner = {
    ...type,
    name: 'a',
    uid: memcached.metadata.uid,
    controller: true,
    blockOwnerDeletion: true,
  };
  const labels = { memcached: 'a' };
  const deployment = await api<Deployment>('POST', paths.deployment + AS_OLD_OPERATOR, {
    metadata: { name: 'a', ownerReferences: [owner], labels: { 'set-by': 'the-old-operator' } },
    spec: {
      replicas: 3,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: { containers: [{ name: 'memcached', image: 'memcached:1.6' }] },
      },
    },
  });
  const now = new Date().toISOString().replace('Z', '000Z');
  const lease = await api<Lease>('POST', paths.lease + AS_OLD_OPERATOR, {
    metadata: { name: LEASE },
    spec: { holderIdentity: 'old-pod_1', leaseDurationSeconds: 3_600, acquireTime: now, renewTime: now },
  });
  return { paths, memcached, deployment, lease };
}

it("takes over a kubebuilder project's CRD, finalizer, Lease and fields, and recreates nothing", async (test) => {
  await installCrd(parse(readFileSync(CRD_FILE, 'utf8')) as Parameters<typeof installCrd>[0]);
  const namespace = await freshNamespace();
  const { paths, ...before } = await playOldOperator(namespace);

  const folder = new Folder(test).path;
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const kubeactor = async (...args: string[]): Promise<string> => {
    const command = startScript(new URL('../../apps/cli/src/main.ts', import.meta.url), args, {
      cwd: folder,
      test,
    });
    expect(await command.exited, command.output()).toBe(0);
    return command.output();
  };
  const blocks = codeBlocksOf(readFileSync(join(ROOT, 'docs/kubebuilder.md'), 'utf8'));
  writeFileSync(
    join(folder, 'controllers.ts'),
    blocks.find(({ title }) => title === 'controllers.ts')?.code ?? '',
  );
  await kubeactor('import', CRD_FILE, '--own', '--out', 'api');
  const printed = await kubeactor(
    'manifests',
    'controllers.ts',
    '--check',
    CRD_FILE,
    '--image',
    'new',
    '--name',
    'new',
    '--lease',
    LEASE,
    '-n',
    namespace,
    '--no-create-namespace',
  );
  expect(printed).toContain('No breaking change in 1 CRD.\n');
  await kubectl(
    ['apply', '--server-side', '--force-conflicts', '--filename=-'],
    printed.replace('No breaking change in 1 CRD.\n', ''),
  );

  // It runs as its ServiceAccount, so the generated RBAC is tried too.
  const token = (await kubectl(['create', 'token', 'new', '-n', namespace])).trim();
  const kubeconfig = join(folder, 'kubeconfig');
  const config = parse(readFileSync(controlPlane.kubeconfig, 'utf8')) as { users: { user: object }[] };
  writeFileSync(
    kubeconfig,
    JSON.stringify({ ...config, users: config.users.map((user) => ({ ...user, user: { token } })) }),
  );
  const { default: controllers } = (await import(join(folder, 'controllers.ts'))) as { default: [] };
  const logs: LogLine[] = [];
  const manager = createManager({
    controllers,
    kubeconfig,
    namespaces: [namespace],
    logger: recordingLogger(logs),
    leaderElect: true,
    leaderElectResourceName: LEASE,
    leaderElectResourceNamespace: namespace,
    leaderElectRetryPeriodMs: 200,
  });
  test.onTestFinished(async () => void (await manager.stop()));
  await manager.start();

  await eventually(() => expect(JSON.stringify(manager.snapshot().leadership)).toContain('old-pod_1'));
  expect((await api<Memcached>('GET', `${paths.memcached}/a`)).status).toBeUndefined();
  // This is how client-go releases a Lease.
  await api('PATCH', `${paths.lease}/${LEASE}`, { spec: { holderIdentity: '', leaseDurationSeconds: 1 } });

  await eventually(async () =>
    expect((await api<Memcached>('GET', `${paths.memcached}/a`)).status).toEqual({ readyServers: 0 }),
  );
  const memcached = await api<Memcached>('GET', `${paths.memcached}/a`);
  const deployment = await api<Deployment>('GET', `${paths.deployment}/a`);
  const lease = await api<Lease>('GET', `${paths.lease}/${LEASE}`);
  expect(memcached.metadata).toMatchObject({
    uid: before.memcached.metadata.uid,
    generation: 1,
    finalizers: [FINALIZER],
  });
  expect([deployment.metadata.uid, lease.metadata.uid]).toEqual([
    before.deployment.metadata.uid,
    before.lease.metadata.uid,
  ]);
  expect(deployment.spec).toEqual(before.deployment.spec);
  expect(deployment.metadata.labels).toBeUndefined();
  expect(deployment.metadata.managedFields?.map(({ manager }) => manager)).not.toContain('manager');

  await api('DELETE', `${paths.memcached}/a`);
  await eventually(() => expect(api('GET', `${paths.memcached}/a`)).rejects.toThrow('404'));
  expect(logs.map(({ message }) => message)).toContain('Cleaning up');
  expect(logs.filter(({ level }) => level === 'warn' || level === 'error')).toEqual([]);
});
