import { toCrd } from 'kubeactor';
import { expect, it } from 'vitest';
import { Scene } from '../production/scene.ts';
import { installCrd } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { Gadget } from '../support/gadget.ts';
import { startScript, type TestProcess } from '../support/process.ts';
import type { FaultProxy } from '../support/proxy.ts';

interface Replica {
  readonly child: TestProcess;
  readonly proxy: FaultProxy;
  readonly log: () => { event: string | undefined; name: string | undefined; us: number }[];
  killedAtUs: number;
}

const NAMES = Array.from({ length: 40 }, (_, index) => `g${index}`);
const nowUs = () => Number(process.hrtime.bigint() / 1_000n);
/** The proxy notes times by `performance.now()`. */
const ORIGIN_US = nowUs() - performance.now() * 1_000;

it('keeps each key with one process while replicas are added, stopped, killed, frozen and cut off', async (test) => {
  await installCrd(toCrd(Gadget));
  const scene = await Scene.open(test);
  const gadgets = scene.collection<Gadget>('engine.test/v1', 'Gadget');
  for (const name of NAMES) await gadgets.create(name, { spec: { text: 'first' } });

  const all: Replica[] = [];
  async function add(): Promise<Replica> {
    const proxy = await scene.proxy();
    const flags = [
      ...['--shard', '--kubeconfig', proxy.kubeconfig, '--namespace', scene.namespace],
      ...['--leader-elect-resource-namespace', scene.namespace, '--leader-elect-lease-duration=6s'],
      ...['--leader-elect-renew-deadline=4s', '--leader-elect-retry-period=500ms'],
    ];
    const child = startScript(new URL('fixtures/operator.ts', import.meta.url), flags, { test });
    const log = () =>
      Array.from(child.output().matchAll(/^PASS (\w+) (\S+) (\d+)$/gm), ([, event, name, us]) => ({
        event,
        name,
        us: Number(us),
      }));
    const replica = { child, proxy, log, killedAtUs: Infinity };
    all.push(replica);
    return replica;
  }

  /** Waits until each of these replicas works, and every key has had a pass on one of them. */
  async function shared(...replicas: Replica[]) {
    const sinceUs = nowUs();
    await eventually(() => {
      const shares = replicas.map(({ log }) =>
        log().filter(({ event, us }) => event === 'end' && us > sinceUs),
      );
      expect(shares.filter((share) => share.length === 0)).toEqual([]);
      expect(new Set(shares.flat().map(({ name }) => name)).size).toBe(NAMES.length);
    });
  }

  const [stopped, killed, frozen] = [await add(), await add(), await add()];
  await shared(stopped, killed, frozen);

  const cutOff = await add();
  expect(await stopped.child.kill('SIGTERM')).toBe(0);
  await shared(killed, frozen, cutOff);

  const survivor = await add();
  await killed.child.kill();
  killed.killedAtUs = nowUs();
  await shared(frozen, cutOff, survivor);

  frozen.child.signal('SIGUSR2');
  await frozen.child.waitForOutput('PASS freeze');
  cutOff.proxy.inject({ resource: 'leases' }, { stall: true });
  for (const name of NAMES) await gadgets.patch(name, { spec: { text: 'last' } });
  await shared(survivor);
  frozen.child.signal('SIGCONT');
  expect([await frozen.child.exited, await cutOff.child.exited]).toEqual([1, 1]);

  await eventually(async () => {
    expect((await gadgets.list()).map(({ status }) => status?.text)).toEqual(NAMES.map(() => 'last'));
    expect(await scene.leases.list()).toHaveLength(2);
  });

  const passes = all.flatMap((replica) => {
    const log = replica.log();
    return log.flatMap(({ event, name, us }, index) => {
      if (event !== 'start') return [];
      // A pass stops counting when it ends or is aborted, or when its process freezes or dies.
      const end = log.slice(index + 1).find((later) => later.event === 'freeze' || later.name === name);
      return [{ replica, name, fromUs: us, toUs: end?.us ?? Math.min(replica.killedAtUs, nowUs()) }];
    });
  });
  const overlaps = passes.filter((a) =>
    passes.some((b) => a !== b && a.name === b.name && a.fromUs <= b.fromUs && b.fromUs < a.toUs),
  );
  expect(overlaps.map(({ name, fromUs }) => ({ name, fromUs }))).toEqual([]);

  const holderAt = (name: string | undefined, us: number) =>
    passes.filter((pass) => pass.name === name && pass.fromUs <= us).sort((a, b) => b.fromUs - a.fromUs)[0]
      ?.replica;
  const writes = all.flatMap((replica) =>
    replica.proxy.requests
      .filter(({ isWrite, resource }) => isWrite && resource.startsWith('gadgets'))
      .map((request) => ({ replica, request })),
  );
  expect(writes.length).toBeGreaterThan(4 * NAMES.length);
  const deposed = writes.filter(
    ({ replica, request }) => holderAt(request.name, ORIGIN_US + request.atMs * 1_000) !== replica,
  );
  expect(deposed.map(({ request }) => request)).toEqual([]);
});
