import { beforeAll, expect, it } from 'vitest';
import { LocalControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { Widget } from './fixtures/widget.ts';
import { echoController, loopbackPort, Scene, WIDGET_WATCH } from './scene.ts';

let plane: LocalControlPlane;

beforeAll(async () => {
  plane = await LocalControlPlane.start();
  return () => plane.stop();
});

it('backs off while the API server is down, says why, and then has one watch', async (test) => {
  const scene = await Scene.open(test, plane);
  const probes = await loopbackPort();
  const watchBackoff = { minMs: 100, maxMs: 1_600 };
  const { proxy } = await scene.start(echoController(), {
    watchBackoff,
    healthProbeBindAddress: probes.address,
  });
  await eventually(() => expect(proxy.open({ ...WIDGET_WATCH, code: 200 })).toHaveLength(1));

  proxy.requests.length = 0;
  const stoppedAtMs = performance.now();
  await plane.stopApiServer();
  await eventually(() => expect(proxy.requests.length).toBeGreaterThanOrEqual(6));
  // At least four waits lie behind, each twice the one before.
  expect(performance.now() - stoppedAtMs).toBeGreaterThan(1_500);
  expect(await probes.get('/readyz')).toEqual({
    code: 503,
    body: expect.stringMatching(/widgets.*closed the connection/),
  });
  expect((await probes.get('/healthz')).code).toBe(200);

  await plane.startApiServer();
  await eventually(() => scene.widgets.create('a', { spec: { text: 'back' } }));
  await scene.status('a', { text: 'back' });
  await eventually(async () => {
    expect((await probes.get('/readyz')).code).toBe(200);
    expect(proxy.open({ verb: 'watch' })).toHaveLength(1);
  });
});

it('learns from a 410 that one object went and another was replaced', async (test) => {
  const scene = await Scene.open(test, plane);
  for (const name of ['x', 'y']) await scene.widgets.create(name, { spec: { text: 'old' } });
  const seen: Widget[] = [];
  const { manager, proxy, idle, logs } = await scene.start(echoController(seen));
  for (const name of ['x', 'y']) await scene.status(name, { text: 'old' });
  await idle();

  const reconnect = proxy.inject({}, { refuse: 0 });
  proxy.cut({});
  for (const name of ['x', 'y']) await scene.widgets.delete(name);
  const { metadata } = await scene.widgets.create('y', { spec: { text: 'new' } });
  await plane.stopApiServer();
  await plane.startApiServer();
  await eventually(() => scene.widgets.list());
  seen.length = 0;
  reconnect();

  await scene.status('y', { text: 'new' });
  await idle();
  expect(logs.join('\n')).toContain('410');
  expect(seen.map((widget) => widget.metadata.uid)).toEqual([metadata.uid]);
  expect(Object.keys(manager.snapshot().controllers.widgets?.keys ?? {})).toEqual([`${scene.namespace}/y`]);
});

it('comes to match a fresh list after etcd is restored from an earlier copy', async (test) => {
  const scene = await Scene.open(test, plane);
  for (const name of ['edited', 'deleted']) await scene.widgets.create(name, { spec: { text: 'saved' } });
  const restore = await plane.saveEtcd();
  const { manager, idle } = await scene.start(echoController());
  await scene.widgets.delete('deleted');
  await scene.widgets.create('added', { spec: { text: 'lost' } });
  // Far enough ahead that the restarted server's own writes cannot catch up with the informer's version.
  for (let step = 0; step < 100; step++) await scene.touch('added', String(step));
  await scene.widgets.patch('edited', { spec: { text: 'lost' } });
  await scene.status('edited', { text: 'lost' });
  await idle();

  await restore();

  for (const name of ['edited', 'deleted']) await scene.status(name, { text: 'saved' });
  const versions = (widgets: readonly Widget[]): string[] =>
    widgets.map(({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`).sort();
  await eventually(async () => {
    expect(versions(await manager.client.list(Widget))).toEqual(versions(await scene.widgets.list()));
  });
});
