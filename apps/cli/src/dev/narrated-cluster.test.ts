import { defineController, silentLogger } from '@kubeactor/core';
import { ConfigMap, Event } from '@kubeactor/core/kinds';
import { MemoryCluster, VirtualClock } from '@kubeactor/testing';
import { expect, it, vi } from 'vitest';
import { operatorOf } from '../module/operator.ts';
import { grantsOf } from '../rbac/grants.ts';
import { narrated } from './narrated-cluster.ts';

it('lets an Event be recorded and counted up, and warns only when one is read', async () => {
  const grants = grantsOf(operatorOf({ default: [defineController(ConfigMap, { reconcile() {} })] }));
  const warn = vi.fn();
  const cluster = narrated(new MemoryCluster({ clock: new VirtualClock() }), grants, {
    ...silentLogger,
    warn,
  });
  const event = { type: Event, namespace: 'default', name: 'a' };

  await cluster.request({ ...event, verb: 'create', body: { metadata: { name: 'a' } } });
  await cluster.request({ ...event, verb: 'patch', body: { count: 2 } });
  await cluster.request({ ...event, verb: 'get' });

  expect(warn.mock.calls).toEqual([[expect.stringContaining("{ kind: Event, verbs: ['get'] }")]]);
});
