import type { Context } from 'kubeactor';
import type { Pod, ReplicaSet } from 'kubeactor/kinds';

const FAILURE = 'ReplicaFailure';

/** When a ready Pod became so, in milliseconds since the epoch. */
export function readySinceMs({ status }: Pod): number | undefined {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return ready?.status === 'True' ? Date.parse(ready.lastTransitionTime ?? '') || 0 : undefined;
}

/** Sets the counts. Gives the time until the next Pod has been ready for long enough to be available. */
export function reportPods(set: ReplicaSet, pods: readonly Pod[], ctx: Context<ReplicaSet>): number {
  const labels = Object.entries(set.spec?.template?.metadata?.labels ?? {});
  const labelled = pods.filter(({ metadata }) =>
    labels.every(([key, value]) => metadata.labels?.[key] === value),
  );
  const minReadyMs = (set.spec?.minReadySeconds ?? 0) * 1_000;
  const ready = pods.flatMap((pod) => readySinceMs(pod) ?? []);
  const waits = ready
    .map((sinceMs) => sinceMs + minReadyMs - ctx.now().getTime())
    .filter((waitMs) => minReadyMs > 0 && waitMs > 0);
  // The server leaves out these counts when they are zero.
  ctx.setStatus({
    replicas: pods.length,
    fullyLabeledReplicas: labelled.length || undefined,
    readyReplicas: ready.length || undefined,
    availableReplicas: ready.length - waits.length || undefined,
    observedGeneration: set.metadata.generation,
  });
  return Math.min(...waits);
}

/** The condition stands from the first failure until the next success. */
export function reportFailure(
  { status }: ReplicaSet,
  failure: { readonly reason: string; readonly error: unknown } | undefined,
  ctx: Context<ReplicaSet>,
): void {
  const { conditions = [] } = status ?? {};
  const others = conditions.filter(({ type }) => type !== FAILURE);
  const isReported = others.length < conditions.length;
  if (failure && !isReported) {
    ctx.setCondition({ type: FAILURE, status: true, reason: failure.reason, message: String(failure.error) });
  } else if (!failure && isReported) {
    ctx.setStatus({ conditions: others.length > 0 ? others : undefined });
  }
}
