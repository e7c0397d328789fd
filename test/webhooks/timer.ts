import { defineResource } from 'kubeactor';
import { z } from 'zod';

/** A kind whose v1 has a time as text, and whose v2, the hub, has it as numbers. */
export function timerIn(group: string) {
  const extra = z.record(z.string(), z.unknown()).optional();
  return defineResource({
    group,
    version: 'v2',
    kind: 'Timer',
    spec: z
      .object({
        hour: z.int().min(0).max(23),
        minute: z.int().min(0).max(59),
        note: z.string().optional(),
        extra,
      })
      .refine(({ hour, minute }) => hour !== 13 || minute !== 13, {
        path: ['minute'],
        error: 'is unlucky',
      }),
    versions: {
      v1: {
        spec: z.object({
          at: z.string().regex(/^(1?\d|2[0-3]):[1-5]?\d$/),
          note: z.string().optional(),
          extra,
        }),
        toHub: ({ spec: { at, ...rest } }) => {
          const [hour = 0, minute = 0] = at.split(':').map(Number);
          return { spec: { ...rest, hour, minute } };
        },
        fromHub: ({ spec: { hour, minute, ...rest } }) => ({ spec: { ...rest, at: `${hour}:${minute}` } }),
      },
    },
  });
}
