import { defineAdmission } from 'kubeactor';
import { nextTimeMs } from './cron.ts';
import { Schedule } from './schedule.ts';

/** A Job's name has at most 63 characters. As for a CronJob, 11 are kept for the suffix with the time. */
const MAX_NAME_LENGTH = 52;
const POD = 'spec.jobTemplate.spec.template.spec';

export const admission = defineAdmission(Schedule, {
  mutate({ spec }) {
    // A Pod's own default is Always, which a Job refuses.
    const pod = spec.jobTemplate.spec?.template.spec;
    if (pod) pod.restartPolicy ??= 'OnFailure';
  },

  validate({ metadata, spec }, ctx) {
    if (metadata.name.length > MAX_NAME_LENGTH)
      ctx.deny('metadata.name', `must have at most ${MAX_NAME_LENGTH} characters`);
    try {
      if (nextTimeMs(spec.schedule, 0) === Infinity)
        ctx.deny('spec.schedule', 'names a day that never comes');
    } catch (error) {
      ctx.deny('spec.schedule', error instanceof Error ? error.message : String(error));
    }
    const pod = spec.jobTemplate.spec?.template.spec;
    if (!pod?.containers.length) ctx.deny(`${POD}.containers`, 'needs a container');
    if (pod?.restartPolicy === 'Always') ctx.deny(`${POD}.restartPolicy`, 'must be OnFailure or Never');
    if (spec.schedule.minute === '*' && spec.schedule.hour !== '*')
      ctx.warn('This runs in every minute of those hours.');
  },
});
