import type { ConfigMap } from 'kubeactor/kinds';
import { expect, it } from 'vitest';
import { describeRequest, type ProxiedRequest } from '@kubeactor/testing/control-plane/proxied-request';
import type { Counter } from './counter.ts';
import { auditWrites, heapTrend, unconverged } from './verdict.ts';

const write = (atMs: number): ProxiedRequest => ({
  ...describeRequest('POST', '/api/v1/namespaces/a/configmaps', ''),
  atMs,
});
const lease = (atMs: number, holderIdentity: string, code = 200): ProxiedRequest => ({
  ...describeRequest(
    'PUT',
    '/apis/coordination.k8s.io/v1/namespaces/a/leases/b',
    JSON.stringify({ spec: { holderIdentity } }),
  ),
  atMs,
  code,
});

it('finds the writes of a process that had lost the Lease, or given it up', () => {
  const first = [lease(1, 'first'), write(2), lease(4, 'first', 409), write(5)];
  const second = [lease(3, 'second'), write(6), lease(7, ''), write(8)];
  expect(auditWrites([first, second])).toEqual({ writes: 4, leaders: 2, deposed: [write(5), write(8)] });
});

it('tells a level heap from one that grows, and from a process that did not last', () => {
  const isLevel = (sizes: number[]): boolean =>
    heapTrend(
      sizes.map((bytes, atMs) => ({ atMs, bytes })),
      0,
      6,
    ).isLevel;
  expect(isLevel([10, 50, 100, 100, 101, 101])).toBe(true);
  expect(isLevel([100, 110, 120, 130, 140, 150])).toBe(false);
  expect(isLevel([100, 100, 100])).toBe(false);
});

it('names each object that has not converged', () => {
  const counter = (name: string, value = 1): Counter =>
    ({
      metadata: { name, uid: name, generation: 1 },
      spec: { value: 1 },
      status: { value, observedGeneration: 1 },
    }) as Counter;
  const child = (name: string, value = '1'): ConfigMap =>
    ({ metadata: { name, ownerReferences: [{ uid: name }] }, data: { value } }) as unknown as ConfigMap;
  const counters = [counter('good'), counter('stale', 0), counter('childless'), counter('drifted')];
  expect(
    unconverged(counters, [child('good'), child('stale'), child('drifted', '2'), child('gone')]),
  ).toEqual([
    'stale has an old status',
    'childless has no child of its own',
    'drifted has a wrong child',
    'gone left its child behind',
  ]);
});
