import type { ConfigMap, Lease } from 'kubeactor/kinds';
import type { ProxiedRequest } from '@kubeactor/testing/control-plane/fault-proxy';
import type { Counter } from './counter.ts';

export interface HeapSample {
  readonly atMs: number;
  /** In use, just after a full collection. */
  readonly bytes: number;
}

/** What is wrong, object by object. Empty once everything has converged. */
export function unconverged(counters: readonly Counter[], children: readonly ConfigMap[]): string[] {
  const unclaimed = new Map(children.map((child) => [child.metadata.name, child]));
  const faults = counters.flatMap(({ metadata, spec, status }) => {
    const { name, uid, generation, deletionTimestamp } = metadata;
    const child = unclaimed.get(name);
    unclaimed.delete(name);
    if (deletionTimestamp) return `${name} is still terminating`;
    if (status?.value !== spec.value || status.observedGeneration !== generation)
      return `${name} has an old status`;
    if (child?.metadata.ownerReferences?.[0]?.uid !== uid) return `${name} has no child of its own`;
    return child.data?.value === String(spec.value) ? [] : `${name} has a wrong child`;
  });
  return [...faults, ...[...unclaimed.keys()].map((name) => `${name} left its child behind`)];
}

interface WriteAudit {
  readonly writes: number;
  readonly leaders: number;
  /** Writes sent by a process that did not hold the Lease just then. */
  readonly deposed: ProxiedRequest[];
}

/** Replays every process's requests in one order, and follows the Lease through the writes that it accepted. */
export function auditWrites(processes: readonly (readonly ProxiedRequest[])[]): WriteAudit {
  const timeline = processes
    .flatMap((requests, sender) =>
      requests.filter(({ isWrite }) => isWrite).map((request) => ({ sender, request })),
    )
    .sort((a, b) => a.request.atMs - b.request.atMs);
  const leaders = new Set<number>();
  const deposed: ProxiedRequest[] = [];
  let holder: number | undefined;
  let writes = 0;
  for (const { sender, request } of timeline) {
    if (request.resource !== 'leases') {
      writes++;
      if (sender !== holder) deposed.push(request);
    } else if (request.code === 200 || request.code === 201) {
      holder = (JSON.parse(request.body) as Lease).spec?.holderIdentity ? sender : undefined;
      leaders.add(sender);
    }
  }
  return { writes, leaders: leaders.size, deposed };
}

const MAX_HEAP_GROWTH = 1.05;

function median(samples: readonly HeapSample[]): number {
  return samples.map(({ bytes }) => bytes).sort((a, b) => a - b)[samples.length >> 1] ?? NaN;
}

/** Compares the middle third of a period with its last. The first third is for warming up. */
export function heapTrend(
  samples: readonly HeapSample[],
  fromMs: number,
  toMs: number,
): { before: number; after: number; isLevel: boolean } {
  const third = (index: number): number =>
    median(samples.filter(({ atMs }) => Math.floor((3 * (atMs - fromMs)) / (toMs - fromMs)) === index));
  const [before, after] = [third(1), third(2)];
  // A process that did not live through both has no median, and fails.
  return { before, after, isLevel: after <= before * MAX_HEAP_GROWTH };
}
