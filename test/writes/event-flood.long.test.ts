import { defineController, retryUpTo } from 'kubeactor';
import { expect, it } from 'vitest';
import { Gadget } from '../support/gadget.ts';
import { createWorld } from '../support/world.ts';

it('Events are still counted and limited when 5,000 objects fail alike', async () => {
  const { user, start, advance } = createWorld([Gadget]);
  for (let index = 0; index < 5_000; index++) await user.create(Gadget, `g${index}`, { spec: {} });
  const retry = { when: retryUpTo(5), limiter: { reserveMs: () => 0 } };
  const controller = defineController(Gadget, {
    retry,
    reconcile: () => Promise.reject(new Error('boom')),
  });
  const { wire } = await start({ controllers: [controller], eventLimit: { burst: 3, periodMs: 300_000 } });
  await advance(600_000);

  expect(wire.find({ kind: 'Event', verb: 'create' })).toHaveLength(5_000);
  expect(new Set((await user.events()).map(({ count }) => (count ?? 0) >= 3))).toEqual(new Set([true]));
  expect(wire.find({ kind: 'Event' }).length).toBeLessThanOrEqual(15_000);
});
