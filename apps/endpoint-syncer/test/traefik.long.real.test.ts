import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Event } from 'kubeactor/kinds';
import { beforeEach, expect, it, onTestFinished } from 'vitest';
import {
  api,
  controlPlane,
  findProgram,
  freePort,
  freshNamespace,
  kubectl,
} from '../../../test/support/control-plane.ts';
import { eventually } from '../../../test/support/eventually.ts';
import { startProcess, startScript } from '../../../test/support/process.ts';
import { EXPOSE } from '../src/exposure.ts';
import { poolFolder } from '../src/pool-folder.ts';
import { nameOf } from '../src/pool.ts';
import { configOf } from '../src/traefik.ts';

const MAIN = new URL('../src/main.ts', import.meta.url);
const SAMPLE = new URL('../samples/service.yaml', import.meta.url).pathname;

interface TraefikService {
  name: string;
  provider: string;
  loadBalancer?: { servers?: { url: string }[] };
}

let folder: string;

beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), 'pools-'));
  onTestFinished(() => rm(folder, { recursive: true }));
});

/** Resolves to a check of Traefik's pools. With no router and no health check, it connects to none of their servers. */
async function startTraefik(): Promise<(pools: Record<string, string[]>) => Promise<void>> {
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [
    '--global.checkNewVersion=false',
    '--global.sendAnonymousUsage=false',
    `--entryPoints.traefik.address=${address}`,
    '--api.insecure=true',
    `--providers.file.directory=${folder}`,
    '--providers.providersThrottleDuration=10ms',
  ];
  startProcess(await findProgram('traefik', ['traefik=3.7.1']), flags, { cwd: folder });
  return (pools) =>
    eventually(async () => {
      const services = (await (
        await fetch(`http://${address}/api/http/services`)
      ).json()) as TraefikService[];
      const loaded = services
        .filter(({ provider }) => provider === 'file')
        .map(({ name, loadBalancer }) => [
          name.replace(/@file$/, ''),
          loadBalancer?.servers?.map(({ url }) => url) ?? [],
        ]);
      expect(Object.fromEntries(loaded)).toEqual(pools);
    });
}

it("keeps Traefik's pools in step with a Service and its Pods", async () => {
  const namespace = await freshNamespace();
  const path = `/api/v1/namespaces/${namespace}`;
  const [http, admin] = [`${namespace}_web_http`, `${namespace}_web_admin`];
  const expose = (ports: string) =>
    api('PATCH', `${path}/services/web`, { metadata: { annotations: { [EXPOSE]: ports } } });
  const setReady = (name: string, podIP: string, status: 'True' | 'False') =>
    api('PATCH', `${path}/pods/${name}/status`, {
      status: { phase: 'Running', podIP, podIPs: [{ ip: podIP }], conditions: [{ type: 'Ready', status }] },
    });
  const expectWarning = (reason: string) =>
    eventually(async () => {
      const { items } = await api<{ items: Event[] }>('GET', `${path}/events?fieldSelector=reason=${reason}`);
      expect(items[0]).toMatchObject({ type: 'Warning', involvedObject: { kind: 'Service', name: 'web' } });
    });

  // The EndpointSlice controller skips a Pod that is on no Node.
  await api('POST', '/api/v1/nodes', { metadata: { name: namespace } });
  for (const name of ['a', 'b']) {
    const spec = { nodeName: namespace, containers: [{ name: 'web', image: 'nginx' }] };
    await api('POST', `${path}/pods`, { metadata: { name, labels: { app: 'web' } }, spec });
  }
  await writeFile(join(folder, 'own.yaml'), configOf('own', []));
  await poolFolder(folder).write('gone_web_http', configOf('gone_web_http', []));
  const expectPools = await startTraefik();
  await expectPools({ own: [], gone_web_http: [] });

  const flags = ['--kubeconfig', controlPlane.kubeconfig, '--namespace', namespace];
  const syncer = startScript(MAIN, flags, { env: { POOL_FOLDER: folder } });
  await kubectl(['apply', '--namespace', namespace, '--filename', SAMPLE]);
  await expectPools({ own: [], [http]: [] });

  await setReady('a', '192.0.2.1', 'True');
  await setReady('b', '192.0.2.2', 'True');
  await expectPools({ own: [], [http]: ['http://192.0.2.1:8080', 'http://192.0.2.2:8080'] });

  await expose('admin, {{ env "HOME" }}');
  await expectWarning('MalformedAnnotation');
  await setReady('a', '192.0.2.1', 'False');
  await expectPools({ own: [], [http]: ['http://192.0.2.2:8080'] });

  const obstacle = join(folder, `pool.${admin}.draft`);
  await mkdir(obstacle);
  await expose('9000');
  await expectWarning('SyncFailed');
  await rm(obstacle, { recursive: true });
  await expectPools({ own: [], [admin]: ['http://192.0.2.2:9090'] });

  await api('DELETE', `${path}/services/web`);
  await expectPools({ own: [] });
  expect(await syncer.kill('SIGTERM')).toBe(0);
  expect(await readdir(folder)).toEqual(['own.yaml']);
});

it('Traefik reads as text what would be a template action, a path or YAML', async () => {
  const odd = '{{ add 1 1 }}/../"a": b';
  const name = nameOf({ namespace: 'default', service: odd, port: odd });
  const url = `http://192.0.2.1/${odd}`;
  await poolFolder(folder).write(name, configOf(name, [url]));

  const expectPools = await startTraefik();
  await expectPools({ [name]: [url] });
});

it('says what is wrong with POOL_FOLDER', async () => {
  const env = { POOL_FOLDER: join(folder, 'missing') };
  const syncer = startScript(MAIN, ['--kubeconfig', controlPlane.kubeconfig], { env });

  expect(await syncer.exited).toBe(1);
  expect(syncer.output()).toContain('POOL_FOLDER must name the folder that Traefik watches');
});
