import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemClock } from '@kubeactor/node';
import { defineAdmission, defineController, toCrd, type Clock } from 'kubeactor';
import type { CustomResourceDefinition, MutatingWebhookConfiguration, Secret } from 'kubeactor/kinds';
import { expect, it, type TestContext } from 'vitest';
import { api, freePort, freshNamespace, installCrd, kubectl, uniqueName } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { serve, type Served } from './served.ts';
import { timerIn } from './timer.ts';

/** Stands in for a Service: it sends each connection to a replica that was ready at the last probe. */
async function startBalancer(test: TestContext) {
  const probes = new Map<number, string>();
  const ready = new Set<number>();
  let turn = 0;
  const server = createServer((client) => {
    const port = [...ready][turn++ % ready.size];
    if (port === undefined) return void client.destroy();
    const backend = connect(port, '127.0.0.1');
    for (const socket of [client, backend])
      socket.on('error', () => [client, backend].map((each) => each.destroy()));
    client.pipe(backend).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const probing = setInterval(() => {
    for (const [port, address] of probes) {
      void fetch(`http://${address}/readyz`)
        .then(
          ({ ok }) => ok,
          () => false,
        )
        .then((isReady) => (isReady ? ready.add(port) : ready.delete(port)));
    }
  }, 100);
  test.onTestFinished(() => void (clearInterval(probing), server.close()));
  return { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, probes, ready };
}

it('two replicas go through two CA renewals and a rolling restart under steady writes, with no failed admission', async (test) => {
  const [group, namespace, name] = [`${uniqueName()}.example.com`, await freshNamespace(), uniqueName()];
  const Timer = timerIn(group);
  const balancer = await startBalancer(test);
  await installCrd(toCrd(Timer, { webhook: { url: balancer.url } }));
  const skipped = { wallMs: 0, monotonicMs: 0 };
  const clock: Clock = {
    ...systemClock,
    wallMs: () => Date.now() + skipped.wallMs,
    monotonicMs: () => performance.now() + skipped.monotonicMs,
  };
  const controllers = [
    defineAdmission(Timer, { mutate: ({ spec }) => void (spec.note = 'admitted') }),
    defineController(Timer, { reconcile: () => undefined }),
  ];
  const startReplica = async (): Promise<Served> => {
    const [port, probe] = [await freePort(), `127.0.0.1:${await freePort()}`];
    balancer.probes.set(port, probe);
    const shared = { leaderElectResourceName: name, leaderElectResourceNamespace: namespace };
    const replica = await serve(test, controllers, {
      ...shared,
      port,
      clock,
      webhookUrl: balancer.url,
      healthProbeBindAddress: probe,
    });
    await eventually(() => expect(balancer.ready).toContain(port));
    return replica;
  };
  const secretPath = `/api/v1/namespaces/${namespace}/secrets/${name}-webhook-cert`;
  const configurationPath = `/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/${name}-webhook.${namespace}.kubeactor.dev`;
  const crdPath = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/timers.${group}`;
  /** The Secret's state, once each caBundle and each replica agrees with it. */
  const agreed = async (): Promise<{ cas: number; hasNext: boolean; cert: string }> => {
    const { data = {} } = await api<Secret>('GET', secretPath);
    const { webhooks } = await api<MutatingWebhookConfiguration>('GET', configurationPath);
    const { spec } = await api<CustomResourceDefinition>('GET', crdPath);
    expect([webhooks?.[0]?.clientConfig.caBundle, spec.conversion?.webhook?.clientConfig?.caBundle]).toEqual([
      data['ca.crt'],
      data['ca.crt'],
    ]);
    const cert = new X509Certificate(atob(data['tls.crt'] ?? ''));
    for (const { manager } of replicas)
      expect(manager.snapshot().webhooks?.certificateExpiresAt).toBe(new Date(cert.validTo).toISOString());
    return {
      cas: atob(data['ca.crt'] ?? '').split('BEGIN').length - 1,
      hasNext: 'next.crt' in data,
      cert: cert.fingerprint,
    };
  };

  // Both start at once, and race for the Secret.
  const replicas = await Promise.all([startReplica(), startReplica()]);
  const first = await eventually(agreed);
  expect(first).toMatchObject({ cas: 1, hasNext: false });

  const failures: string[] = [];
  let [writes, isWriting] = [0, true];
  const write = async (): Promise<void> => {
    const timer = {
      apiVersion: `${group}/v1`,
      kind: 'Timer',
      metadata: { generateName: 't-' },
      spec: { at: '1:2' },
    };
    expect(await api('POST', `/apis/${group}/v1/namespaces/${namespace}/timers`, timer)).toMatchObject({
      spec: { note: 'admitted' },
    });
    writes++;
  };
  await eventually(write);
  const writers = [1, 2].map(async () => {
    while (isWriting)
      await write().then(
        () => sleep(20),
        (error) => failures.push(String(error)),
      );
  });
  test.onTestFinished(() => void (isWriting = false));
  const moreWrites = (from = writes): Promise<void> =>
    eventually(() => expect(writes + failures.length).toBeGreaterThan(from + 20));
  /** Skips time, and wakes the replicas, whose timers have not moved. */
  const skip = async (what: keyof typeof skipped, ms: number, expected: object): Promise<void> => {
    await moreWrites();
    skipped[what] += ms;
    await api('PATCH', secretPath, { metadata: { annotations: { skipped: JSON.stringify(skipped) } } });
    await eventually(async () => expect(await agreed()).toMatchObject(expected));
  };
  const replace = async (at: number): Promise<void> => {
    const [old] = replicas.splice(at, 1, await startReplica());
    await old?.manager.stop();
  };

  // The first renewal comes with age, and the rolling restart falls in the middle of it.
  await skip('wallMs', 250 * 86_400_000, { cas: 2, hasNext: true, cert: first.cert });
  await replace(0);
  await skip('monotonicMs', 61_000, { cas: 2, hasNext: false });
  await replace(1);
  await skip('monotonicMs', 601_000, { cas: 1, hasNext: false });
  const second = await agreed();

  // The second comes because someone deletes the Secret.
  await api('DELETE', secretPath);
  await eventually(async () => expect(await agreed()).toEqual({ cas: 2, hasNext: true, cert: second.cert }));
  await skip('monotonicMs', 61_000, { cas: 2, hasNext: false });
  await skip('monotonicMs', 601_000, { cas: 1, hasNext: false });
  await moreWrites();
  isWriting = false;
  await Promise.all(writers);

  expect(failures).toEqual([]);
  expect(new Set([first.cert, second.cert, (await agreed()).cert]).size).toBe(3);
  expect(replicas.flatMap(({ logs }) => logs).join()).not.toMatch(/BEGIN|LS0tLS1|"level":"error"/);
  await kubectl(['delete', 'crd', `timers.${group}`]);
}, 240_000);
