import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { freePort, MemoryCluster } from '@kubeactor/cluster';
import { ApiError, deferred } from '@kubeactor/core';
import { systemClock } from '@kubeactor/node';
import {
  createManager,
  defineAdmission,
  defineController,
  defineResource,
  type Clock,
  type Controller,
  type ManagerOptions,
} from 'kubeactor';
import { ConfigMap, Secret } from 'kubeactor/kinds';
import { Registry } from 'prom-client';
import { from, NEVER, Subject } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { certificate } from '../../packages/node/src/fixtures/certificates.ts';
import { eventually } from '../support/eventually.ts';
import { Folder } from '../support/folder.ts';
import { post, recordingLogger } from './served.ts';
import { timerIn } from './timer.ts';

const fastClock = {
  ...systemClock,
  after: (ms: number, callback: () => void) => systemClock.after(ms === 1_000 ? 10 : ms, callback),
};

/** A folder as the kubelet mounts a Secret: the files are links through `..data`, which is swapped. */
async function mountedSecret(): Promise<{ path: string; swap(name: string, key?: string): Promise<void> }> {
  const { path } = new Folder({ onTestFinished });
  const swap = async (name: string, key?: string): Promise<void> => {
    const pair = await certificate(name);
    mkdirSync(join(path, name));
    writeFileSync(join(path, name, 'tls.crt'), pair.cert);
    writeFileSync(join(path, name, 'tls.key'), key ?? pair.key);
    symlinkSync(name, join(path, '..next'));
    renameSync(join(path, '..next'), join(path, '..data'));
  };
  await swap('first');
  for (const file of ['tls.crt', 'tls.key']) symlinkSync(`..data/${file}`, join(path, file));
  return { path, swap };
}

async function prepare(controllers: Controller[], options: Partial<ManagerOptions> = {}) {
  const [port, secret, logs] = [await freePort(), await mountedSecret(), [] as string[]];
  const manager = createManager({
    controllers,
    cluster: new MemoryCluster({ clock: systemClock }),
    logger: recordingLogger(logs),
    webhookBindAddress: `127.0.0.1:${port}`,
    webhookCertPath: secret.path,
    ...options,
  });
  onTestFinished(async () => void (await manager.stop()));
  return { manager, port, secret, logs };
}

async function start(...args: Parameters<typeof prepare>): ReturnType<typeof prepare> {
  const prepared = await prepare(...args);
  await prepared.manager.start();
  return prepared;
}

const reviewOf = (object: object): string =>
  JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: { uid: 'u', operation: 'CREATE', object },
  });
const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } };
const allow = defineAdmission(ConfigMap, { validate: () => undefined });

it("the patch holds the handler's changes, and neither drops unknown fields nor adds defaults", async () => {
  const item = z.object({ name: z.string(), weight: z.int().default(1) });
  const spec = z.object({
    size: z.int().default(3),
    items: z.array(item),
    limits: z.object({ low: z.int().default(1), high: z.int().default(9) }).prefault({}),
    window: z.object({ from: z.int().optional(), to: z.int().optional() }).default({ from: 1, to: 2 }),
  });
  const Box = defineResource({ group: 'example.com', version: 'v1', kind: 'Box', spec });
  const { port } = await start([
    defineAdmission(Box, {
      mutate({ metadata, spec }) {
        metadata.labels = { ...metadata.labels, 'example.com/a~b': 'c' };
        spec.items = spec.items
          .slice(1)
          .map((each) => ({ ...each, weight: each.name === 'c' ? 5 : each.weight }));
        spec.limits.high = 7;
        spec.window.to = 8;
      },
    }),
  ]);
  const items = ['a', 'b', 'c'].map((name) => ({ name, unknown: name }));
  const box = {
    apiVersion: 'example.com/v1',
    kind: 'Box',
    metadata: { labels: {} },
    spec: { items, unknown: true },
  };

  const { response } = JSON.parse((await post(port, '/mutate/box', reviewOf(box))).body) as {
    response: { patch: string };
  };

  const { applyPatch } = await import('rfc6902');
  expect(applyPatch(box, JSON.parse(atob(response.patch)) as []).filter(Boolean)).toEqual([]);
  expect(box.metadata.labels).toEqual({ 'example.com/a~b': 'c' });
  expect(box.spec).toEqual({
    unknown: true,
    items: [
      { name: 'b', unknown: 'b' },
      { name: 'c', unknown: 'c', weight: 5 },
    ],
    limits: { high: 7 },
    window: { from: 1, to: 8 },
  });
});

it('refuses what is no review, too large or too deep, counts it, and logs none of it', async () => {
  const registry = new Registry();
  const { port, logs } = await start([allow], { registry });
  const path = '/validate/configmap';
  const deep = reviewOf({ ...configMap, data: 'here' }).replace(
    '"here"',
    '['.repeat(50_000) + ']'.repeat(50_000),
  );

  const answers = [
    await post(port, path, '{"the-body'),
    await post(port, path, '{"kind":"the-body"}'),
    await post(port, path, reviewOf({ ...configMap, kind: 'Pod' })),
    await post(port, path, deep),
    await post(port, '/convert', reviewOf(configMap)),
    await post(port, path, '', { 'content-length': 8 * 2 ** 20 }),
    await post(port, path, ' '.repeat(7 * 2 ** 20 + 1), { 'transfer-encoding': 'chunked' }),
    await post(port, path, reviewOf(configMap), { 'content-type': 'text/plain' }),
    await post(port, '/validate/other', reviewOf(configMap)),
    await post(port, `${path}?timeout=10s`, reviewOf(configMap)),
  ];

  expect(answers.map(({ code }) => code)).toEqual([400, 400, 400, 400, 404, 413, 413, 415, 404, 200]);
  expect(JSON.stringify([logs, answers])).not.toContain('the-body');
  const metrics = await registry.metrics();
  expect(metrics).toContain(`controller_runtime_webhook_requests_total{webhook="${path}",code="400"} 4`);
  expect(metrics).toContain(`controller_runtime_webhook_requests_in_flight{webhook="${path}"} 0`);
  expect(metrics).toContain(`controller_runtime_webhook_latency_seconds_count{webhook="${path}"} 8`);
  expect(metrics).toMatch(/kubeactor_webhook_certificate_expiry_timestamp_seconds\{.*\} \d{10}/);
});

it("withholds the error of a Secret's handler, which may quote it", async () => {
  const { port, logs } = await start([
    defineAdmission(Secret, { validate: ({ data }) => void JSON.parse(data?.key ?? '') }),
  ]);

  const answer = await post(
    port,
    '/validate/secret',
    reviewOf({ ...configMap, kind: 'Secret', data: { key: 'hunter2' } }),
  );

  expect(answer.code).toBe(500);
  expect(logs.join()).toContain('The validate function of webhook secret failed');
  expect(answer.body + logs.join()).not.toContain('hunter2');
});

it('follows repeated symlink swaps, and keeps its certificate over a broken one', async () => {
  const { port, secret, logs } = await start([allow], { clock: fastClock });
  const served = (): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false }, () => {
        resolve(socket.getPeerCertificate().subject.CN);
        socket.destroy();
      }).on('error', reject);
    });

  for (const name of ['second', 'third', 'fourth']) {
    await secret.swap(name);
    await eventually(async () => expect(await served()).toBe(name));
  }
  await secret.swap('broken', 'no key');
  await eventually(() => expect(logs.join()).toContain('The earlier certificate is still served'));
  expect(await served()).toBe('fourth');
});

it('fails readiness first, and answers the review under way before it stops', async () => {
  const [entered, release, probe] = [deferred(), deferred(), `127.0.0.1:${await freePort()}`];
  const validate = (): Promise<void> => (entered.resolve(), release.promise);
  const { manager, port } = await start([defineAdmission(ConfigMap, { validate })], {
    healthProbeBindAddress: probe,
    shutdownTimeoutMs: 10,
  });
  expect((await fetch(`http://${probe}/readyz`)).status).toBe(200);
  const answer = post(port, '/validate/configmap', reviewOf(configMap));
  await entered.promise;

  const stopped = manager.stop();
  await eventually(() => expect(manager.snapshot().webhooks?.state).toBe('shuttingDown.draining'));
  expect((await fetch(`http://${probe}/readyz`)).status).toBe(503);
  release.resolve();

  expect((await answer).code).toBe(200);
  await stopped;
  expect(manager.snapshot().webhooks?.state).toBe('stopped');
});

it('answers as a standby, and reads what is current while it leaves', async () => {
  const cluster = new MemoryCluster({ clock: systemClock });
  const needsSecret = defineAdmission(ConfigMap, {
    async validate(_map, ctx) {
      const secret = await ctx.get(Secret, { namespace: 'default', name: 'a' });
      ctx.warn(`${secret?.metadata.name} of ${(await ctx.list(Secret)).length}`);
    },
  });
  const controllers = [defineController(Secret, { reconcile: () => undefined }), needsSecret];
  const leader = await start(controllers, { cluster, leaderElect: true });
  await eventually(() => expect(leader.manager.snapshot().leadership?.holder).toBeDefined());
  const lingerEnds = deferred();
  const clock: Clock = {
    ...systemClock,
    after(ms, callback, options) {
      if (ms !== 1_234) return systemClock.after(ms, callback, options);
      const wait = from(lingerEnds.promise).subscribe(() => callback());
      return () => wait.unsubscribe();
    },
  };
  const healthProbeBindAddress = '127.0.0.1:0';
  const { manager, port } = await start(controllers, {
    cluster,
    leaderElect: true,
    clock,
    healthProbeBindAddress,
    shutdownTimeoutMs: 1_234,
  });
  onTestFinished(() => lingerEnds.resolve());
  const answer = async (): Promise<string> =>
    (await post(port, '/validate/configmap', reviewOf(configMap))).body;
  expect(await answer()).toContain('undefined of 0');

  void manager.stop();
  await eventually(() => expect(manager.snapshot().watches.map(({ state }) => state)).toEqual(['stopped']));
  await leader.manager.client.create(Secret, { metadata: { namespace: 'default', name: 'a' } });

  expect(await answer()).toContain('a of 1');
});

it('stays ready for its webhooks while a watch keeps failing, and then reads from the server', async () => {
  const memory = new MemoryCluster({ clock: systemClock });
  const outage = new Subject<never>();
  let failures = 0;
  const cluster: ManagerOptions['cluster'] = {
    request: (request) => memory.request(request),
    list: (request, onObject) =>
      failures > 0 && ++failures ? Promise.reject(new Error('away')) : memory.list(request, onObject),
    watch: () => outage,
    discover: () => memory.discover(),
  };
  const clock: Clock = {
    ...systemClock,
    after: (ms, callback, options) =>
      systemClock.after(failures > 0 && ms < 9_000 ? 1 : ms, callback, options),
  };
  const metadata = { namespace: 'default', name: 'a' };
  const reader = defineAdmission(ConfigMap, {
    validate: async (_map, ctx) => ctx.warn(`found ${(await ctx.get(Secret, metadata))?.metadata.name}`),
  });
  const { manager, port } = await start([defineController(Secret, { reconcile: () => undefined }), reader], {
    cluster,
    clock,
    watchBackoff: { minMs: 1, maxMs: 1 },
  });
  const body = { apiVersion: 'v1', kind: 'Secret', metadata };
  await memory.request({ verb: 'create', type: Secret, ...metadata, body });

  failures = 1;
  outage.error(new ApiError({ verb: 'watch', type: Secret }, { code: 410, message: 'too old' }));
  await eventually(() => expect(failures).toBeGreaterThan(4));

  expect(manager.readiness()).toEqual({ ready: true, reasons: [] });
  expect((await post(port, '/validate/configmap', reviewOf(configMap))).body).toContain('found a');
});

it('converts a part of an object that has no metadata, but no other kind of review', async () => {
  const { port } = await start([defineAdmission(timerIn('example.com'))]);
  const objects = [{ apiVersion: 'example.com/v1', kind: 'Timer', spec: { note: 'a' } }];
  const request = { uid: 'u', desiredAPIVersion: 'example.com/v2', objects };
  const review = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview', request };

  expect((await post(port, '/convert', reviewOf(configMap))).code).toBe(400);
  expect(JSON.parse((await post(port, '/convert', JSON.stringify(review))).body)).toHaveProperty(
    'response.convertedObjects',
    [{ apiVersion: 'example.com/v2', kind: 'Timer', metadata: {}, spec: { note: 'a' } }],
  );
});

it('a conversion keeps the metadata, and the fields that the schemas do not know', async () => {
  const { port } = await start([defineAdmission(timerIn('example.com'))]);
  const rest = {
    kind: 'Timer',
    metadata: { name: 'a', uid: 'b', finalizers: ['c'] },
    later: 1,
    status: { later: 2 },
  };
  const objects = [
    { ...rest, apiVersion: 'example.com/v1', spec: { at: '1:2', later: [3] } },
    { ...rest, apiVersion: 'example.com/v2', spec: { hour: 1, minute: 2, later: [3] } },
  ];

  for (const wanted of objects) {
    const request = { uid: 'u', desiredAPIVersion: wanted.apiVersion, objects };
    const { body } = await post(
      port,
      '/convert',
      JSON.stringify({ apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview', request }),
    );
    expect(JSON.parse(body)).toHaveProperty('response.convertedObjects', [wanted, wanted]);
  }
});

it('a replica that converts is ready before its caches have synced, and refuses a version that it does not know', async () => {
  const probe = `127.0.0.1:${await freePort()}`;
  const never = (): Promise<never> => new Promise(() => undefined);
  const { manager, port } = await prepare(
    [defineController(timerIn('example.com'), { reconcile: () => undefined })],
    {
      cluster: { request: never, list: never, watch: () => NEVER, discover: never },
      healthProbeBindAddress: probe,
      shutdownTimeoutMs: 0,
    },
  );
  manager.start().catch(() => undefined);

  await eventually(async () => expect((await fetch(`http://${probe}/readyz`)).status).toBe(200));
  const objects = [{ apiVersion: 'example.com/v3', kind: 'Timer', metadata: {} }];
  const review = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'ConversionReview',
    request: { uid: 'u', desiredAPIVersion: 'example.com/v1', objects },
  };
  expect((await post(port, '/convert', JSON.stringify(review))).body).toContain(
    'does not know Timer in example.com/v3',
  );
});

it('names the mistake in options that cannot work', async () => {
  const cluster = new MemoryCluster({ clock: systemClock });
  const managerWith = (options: Partial<ManagerOptions>) => () =>
    createManager({ controllers: [allow], cluster, ...options });
  expect(managerWith({ webhookUrl: 'https://a/path' })).toThrow('an HTTPS origin with no path');
  expect(managerWith({ webhookUrl: 'https://a' })).toThrow('Webhooks need a port');
  expect(managerWith({ webhookBindAddress: '127.0.0.1:0' })).toThrow('needs a name for its certificate');
  expect(managerWith({ webhookService: 'a' })).toThrow('my-namespace/my-webhook');
  await expect(start([allow], { webhookCertPath: '/no/such/folder' })).rejects.toThrow(
    'tls.crt in /no/such/folder (ENOENT)',
  );
});

it('withholds the error of a handler that has read a Secret, from the log and from the client', async () => {
  const cluster = new MemoryCluster({ clock: systemClock });
  const metadata = { namespace: 'default', name: 'db' };
  const body = { apiVersion: 'v1', kind: 'Secret', metadata, data: { password: btoa('hunter2') } };
  await cluster.request({ verb: 'create', type: Secret, ...metadata, body });
  const careless = defineAdmission(ConfigMap, {
    async validate(_, ctx) {
      const secret = await ctx.get(Secret, metadata);
      JSON.parse(atob(secret?.data?.password ?? ''));
    },
  });
  const { port, logs } = await start([careless], { cluster });

  const response = await post(port, '/validate/configmap', reviewOf(configMap));
  expect(response.body + logs.join()).not.toContain('hunter2');
  expect(response.body).toContain('withheld');
});
