import {
  ApiError,
  defineController,
  defineResource,
  type ControllerOptions,
  type ManagerSettings,
  type ObjectOf,
} from '@kubeactor/core';
import { z } from 'zod';
import { createWorld } from '../support/world.ts';

export const Gadget = defineResource({
  group: 'blocks.test',
  version: 'v1',
  kind: 'Gadget',
  spec: z.object({ size: z.int().optional() }),
  status: z.object({
    phase: z.string().optional(),
    notes: z.array(z.string()).optional(),
    ours: z.int().optional(),
    theirs: z.int().optional(),
  }),
});
export type Gadget = ObjectOf<typeof Gadget>;

export const STATUS_WRITE = { verb: 'patch', subresource: 'status' } as const;

export const refTo = (name: string) => ({ namespace: 'default', name });

export const leaseAs = (identity: string) =>
  ({ mode: 'leader', name: 'gadgets', namespace: 'default', identity }) as const;

export const refusal = (code: number) => () =>
  Promise.reject(new ApiError({ verb: 'patch', type: Gadget }, { code }));

export async function worldWith(...names: string[]) {
  const world = createWorld([Gadget]);
  for (const name of names) await world.user.create(Gadget, name, { spec: {} });
  return {
    ...world,
    statusOf: async (name: string) => (await world.user.get(Gadget, name))?.status,
    /** Wakes a Gadget, and leaves its generation alone. */
    async touch(name: string) {
      await world.user.patch(Gadget, name, { metadata: { labels: { touched: String(world.random()) } } });
      await world.advance();
    },
  };
}

/** A running controller of one Gadget, `default/a`. */
export async function oneGadget(
  options: ControllerOptions<Gadget>,
  settings?: Partial<Omit<ManagerSettings, 'runtime'>>,
) {
  const world = await worldWith('a');
  const controllers = [defineController(Gadget, options)];
  return { world, controllers, ...(await world.start({ controllers, ...settings })) };
}
