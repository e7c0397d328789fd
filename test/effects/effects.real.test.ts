import { silentLogger } from '@kubeactor/core';
import { createManager, defineController, type Context } from 'kubeactor';
import { ConfigMap } from 'kubeactor/kinds';
import { Registry } from 'prom-client';
import { expect, it } from 'vitest';
import { api, controlPlane, freshNamespace } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';

it('counts effects, and runs none that changes anything once the Lease is lost', async (test) => {
  const namespace = await freshNamespace();
  await api('POST', `/api/v1/namespaces/${namespace}/configmaps`, { metadata: { name: 'a' } });
  const ran: string[] = [];
  let held: Context<ConfigMap> | undefined;
  const controller = defineController(ConfigMap, {
    name: 'effects',
    init: async (ctx) => {
      await ctx.effect('read at the start', () => ran.push('read'), { readOnly: true });
      await ctx.effect('write at the start', () => ran.push('too early')).catch(() => ran.push('refused'));
    },
    async reconcile(_, ctx) {
      await ctx.effect('works', () => ran.push('works'));
      await ctx.effect('fails', () => Promise.reject(new Error('no'))).catch(() => undefined);
      held = ctx;
      await new Promise((resolve) => ctx.signal.addEventListener('abort', resolve));
    },
  });
  const registry = new Registry();
  const manager = createManager({
    controllers: [controller],
    kubeconfig: controlPlane.kubeconfig,
    namespaces: [namespace],
    leaderElect: true,
    leaderElectResourceNamespace: namespace,
    leaderElectResourceName: 'effects',
    leaderElectRetryPeriodMs: 100,
    registry,
    logger: silentLogger,
  });
  test.onTestFinished(async () => void (await manager.stop()));
  await manager.start();
  await eventually(() => expect(held).toBeDefined());

  const metrics = await registry.metrics();
  expect(metrics).toContain(
    'kubeactor_effects_total{controller="effects",effect="works",result="success"} 1',
  );
  expect(metrics).toContain('kubeactor_effects_total{controller="effects",effect="fails",result="error"} 1');
  expect(metrics).toContain('kubeactor_effect_duration_seconds_count{controller="effects",effect="works"} 1');

  const lease = `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases/effects`;
  await api('PATCH', lease, { spec: { holderIdentity: 'another' } });
  await expect(manager.done).rejects.toThrow();
  await expect(held?.effect('too late', () => ran.push('too late'))).rejects.toThrow();
  expect(ran).toEqual(['read', 'refused', 'works']);
});
