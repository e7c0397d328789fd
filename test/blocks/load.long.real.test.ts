import { deferred, silentLogger } from '@kubeactor/core';
import { cached, createManager, defineController, type ListWatch } from 'kubeactor';
import { ConfigMap, type Lease } from 'kubeactor/kinds';
import { NEVER } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import { api, controlPlane, freshNamespace } from '../support/control-plane.ts';

const OBJECTS = 100_000;

it('the Lease is renewed while 100,000 objects have their first pass', async () => {
  const namespace = await freshNamespace();
  // Storing so many would take minutes. Nothing here waits, so only the engine can give sockets a turn.
  const listWatch: ListWatch = {
    async list(_request, onObject) {
      for (let index = 0; index < OBJECTS; index++) {
        const metadata = { namespace, name: `c${index}`, uid: `u${index}`, resourceVersion: '1' };
        onObject({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
      }
      return { resourceVersion: '1' };
    },
    watch: () => NEVER,
  };
  const done = deferred();
  let passes = 0;
  const controller = defineController(cached(ConfigMap, { listWatch }), {
    reconcile() {
      if (++passes === OBJECTS) done.resolve();
    },
  });
  const manager = createManager({
    controllers: [controller],
    kubeconfig: controlPlane.kubeconfig,
    logger: silentLogger,
    leaderElect: true,
    leaderElectResourceName: 'load',
    leaderElectResourceNamespace: namespace,
    leaderElectRetryPeriodMs: 20,
    leaderElectRenewDeadlineMs: 50_000,
    leaderElectLeaseDurationMs: 60_000,
    watchIdleTimeoutMs: 300_000,
  });
  onTestFinished(async () => void (await manager.stop()));
  await manager.start();

  let hasFailed = false;
  manager.done.catch(() => (hasFailed = true));
  const renewalsSeenMidway = new Set<unknown>();
  while (passes < OBJECTS && renewalsSeenMidway.size < 3 && !hasFailed) {
    const wasLoading = passes > 0;
    const lease = await api<Lease>(
      'GET',
      `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases/load`,
    ).catch(() => undefined);
    if (lease && wasLoading && passes < OBJECTS) renewalsSeenMidway.add(lease.spec?.renewTime);
  }
  await Promise.race([done.promise, manager.done]);
  expect([renewalsSeenMidway.size, passes]).toEqual([3, OBJECTS]);
});
