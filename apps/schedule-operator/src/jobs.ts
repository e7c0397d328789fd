import type { ApplyBody } from 'kubeactor';
import type { Job } from 'kubeactor/kinds';
import type { Schedule } from './schedule.ts';

const SCHEDULED_AT = 'example.com/scheduled-at';

export function jobAt({ metadata, spec: { jobTemplate } }: Schedule, timeMs: number): ApplyBody<Job> {
  return {
    metadata: {
      name: `${metadata.name}-${timeMs / 60_000}`,
      labels: jobTemplate.metadata?.labels,
      annotations: { ...jobTemplate.metadata?.annotations, [SCHEDULED_AT]: new Date(timeMs).toISOString() },
    },
    spec: jobTemplate.spec,
  };
}

export function scheduledAtMs(job: Job): number {
  return Date.parse(job.metadata.annotations?.[SCHEDULED_AT] ?? '') || 0;
}

/** `Complete` or `Failed`. Undefined while the Job runs. */
export function outcomeOf(job: Job): string | undefined {
  return job.status?.conditions?.find(
    ({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True',
  )?.type;
}

/** The finished Jobs that the history has no room for. */
export function beyondLimit(jobs: readonly Job[], spec: Schedule['spec']): Job[] {
  const newestFirst = jobs.toSorted((a, b) => scheduledAtMs(b) - scheduledAtMs(a));
  const after = (outcome: string, limit: number): Job[] =>
    newestFirst.filter((job) => outcomeOf(job) === outcome).slice(limit);
  return [
    ...after('Complete', spec.successfulJobsHistoryLimit),
    ...after('Failed', spec.failedJobsHistoryLimit),
  ];
}
