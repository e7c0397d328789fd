import { defineResource, type ObjectOf } from 'kubeactor';
import type { JobTemplateSpec } from 'kubeactor/kinds';
import { schemaOf } from 'kubeactor/schemas';
import { z } from 'zod';
import { cronFields, cronText } from './cron.ts';

const FIELD = '[-*,/0-9A-Za-z]+';
const field = z
  .string()
  .regex(new RegExp(`^${FIELD}$`))
  .default('*');

const common = {
  jobTemplate: z.custom<JobTemplateSpec>().meta(schemaOf('JobTemplateSpec')),
  concurrencyPolicy: z
    .enum(['Allow', 'Forbid', 'Replace'])
    .default('Allow')
    .describe('What to do when a run is due and the last has not finished.'),
  suspend: z.boolean().default(false),
  successfulJobsHistoryLimit: z.int32().min(0).default(3),
  failedJobsHistoryLimit: z.int32().min(0).default(1),
};
const status = z.object({ active: z.array(z.string()), lastScheduleTime: z.string() });

export const Schedule = defineResource({
  group: 'example.com',
  version: 'v2',
  kind: 'Schedule',
  spec: z.object({
    schedule: z
      .object({ minute: field, hour: field, dayOfMonth: field, month: field, dayOfWeek: field })
      .describe('The fields of a cron expression, in UTC.'),
    ...common,
  }),
  status,
  printerColumns: [
    { name: 'Suspend', type: 'boolean', jsonPath: '.spec.suspend' },
    { name: 'Last run', type: 'date', jsonPath: '.status.lastScheduleTime' },
  ],
  versions: {
    v1: {
      spec: z.object({
        schedule: z
          .string()
          .regex(new RegExp(`^${FIELD}( ${FIELD}){4}$`))
          .describe('A cron expression, in UTC.'),
        ...common,
      }),
      status,
      toHub: ({ spec }) => ({ spec: { ...spec, schedule: cronFields(spec.schedule) } }),
      fromHub: ({ spec }) => ({ spec: { ...spec, schedule: cronText(spec.schedule) } }),
    },
  },
});

export type Schedule = ObjectOf<typeof Schedule>;
