import { defineResource, type Context, type ObjectOf } from 'kubeactor';
import { z } from 'zod';

const release = z.object({
  deployment: z
    .string()
    .min(1)
    .describe('The stable Deployment, which gets the image if the canary does well.'),
  service: z.string().min(1).describe('The Service whose traffic tries the canary.'),
  container: z
    .string()
    .min(1)
    .optional()
    .describe('The container that runs the image. By default, the first.'),
  image: z.string().min(1).describe('Changing it starts a release, once the one under way has finished.'),
});

export const Canary = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Canary',
  spec: release.extend({
    replicas: z
      .int32()
      .min(1)
      .default(1)
      .describe("The canary's Pods, which take all of the Service's traffic."),
    graceSeconds: z
      .int32()
      .min(0)
      .default(30)
      .describe("The wait after each change to the Service's selector."),
    readySeconds: z
      .int32()
      .min(1)
      .default(600)
      .describe('The canary is rolled back if it is stuck for this long.'),
  }),
  status: z.object({
    phase: z.enum(['Deploying', 'Trying', 'Promoting', 'Restoring', 'Deleting', 'Finished']),
    release: release.describe('What is being released. Edits to the spec do not change it.'),
    outcome: z.enum(['Promoted', 'RolledBack']),
  }),
  printerColumns: [
    { name: 'Image', type: 'string', jsonPath: '.status.release.image' },
    { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
    { name: 'Outcome', type: 'string', jsonPath: '.status.outcome' },
  ],
});

export type Canary = ObjectOf<typeof Canary>;
export type CanaryContext = Context<Canary>;
export type Phase = NonNullable<NonNullable<Canary['status']>['phase']>;
export type Release = z.infer<typeof release>;

/** On the canary's Pods, with the Canary's name as its value. */
export const CANARY_LABEL = 'example.com/canary';

/** The release under way, or else the one that the spec asks for. */
export function releaseOf({ spec, status }: Canary): Release {
  return status?.release && status.phase !== 'Finished' ? status.release : release.parse(spec);
}

/** Whether the spec asks for another image than the last release had. */
export function isSuperseded({ spec, status }: Canary): boolean {
  return status?.release?.image !== spec.image;
}
