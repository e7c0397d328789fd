import { expect, it } from 'vitest';
import type { Widget } from '../production/fixtures/widget.ts';
import { echoController, Scene } from '../production/scene.ts';
import { eventually } from '../support/eventually.ts';

/** No Lease expires while the test runs. */
const SHARD = {
  shard: true,
  leaderElectLeaseDurationMs: 600_000,
  leaderElectRenewDeadlineMs: 300_000,
  leaderElectRetryPeriodMs: 1_000,
};

it('a replica asks for no keys while a member is silent, and gets its share once that one is gone', async (test) => {
  const scene = await Scene.open(test);
  for (let index = 0; index < 30; index++) await scene.widgets.create(`w${index}`);
  const healthy = await scene.start(echoController(), SHARD);
  const seenBySilent: Widget[] = [];
  const silent = await scene.start(echoController(seenBySilent), SHARD);
  await eventually(() => expect(seenBySilent).not.toEqual([]));
  const revive = silent.proxy.inject({ resource: 'leases' }, { stall: true });
  await eventually(() => expect(silent.proxy.open({ resource: 'leases', verb: 'list' })).not.toEqual([]));

  const seen: Widget[] = [];
  const { proxy } = await scene.start(echoController(seen), SHARD);
  await eventually(() => expect(proxy.count({ resource: 'leases', verb: 'list' })).toBeGreaterThan(12));
  expect(proxy.count({ resource: 'leases', verb: 'create' })).toBe(0);
  expect(healthy.manager.snapshot().leadership?.members).toHaveLength(2);

  revive();
  await silent.manager.stop();
  await eventually(() => expect(seen).not.toEqual([]));
});
