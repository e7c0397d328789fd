import { readFileSync, writeFileSync } from 'node:fs';
import { describe, it, type TestContext } from 'vitest';
import { freePort } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { startScript } from '../support/process.ts';
import { loopbackPort, OPERATOR, Scene } from './scene.ts';

const STACK_FRAME = /\bat .*:\d+:\d+/;

/** Runs the operator with no kubeconfig in sight, and gives its exit code and its lines. */
async function outcome(test: TestContext, args: string[]): Promise<{ code: unknown; lines: string[] }> {
  const env = { HOME: import.meta.dirname, KUBECONFIG: undefined, KUBERNETES_SERVICE_HOST: undefined };
  const operator = startScript(OPERATOR, ['--log-level=warn', '--log-format=text', ...args], { env, test });
  const code = await operator.exited;
  test.expect(operator.output()).not.toMatch(STACK_FRAME);
  return { code, lines: operator.output().trimEnd().split('\n') };
}

describe.concurrent('bad input gets its cause and its cure, and no stack trace', () => {
  it.for([
    ['--leader-elekt', 2, /^Unknown flag "--leader-elekt"\. Run with --help/],
    ['--namespace=Team_A', 2, /--namespace\) must be .*lower-case/],
    [
      '--shard --leader-elect-resource-namespace=a --leader-elect-lease-duration=5s',
      2,
      /must be longer than the renew/,
    ],
    ['--leader-elect', 1, /Found no kubeconfig: looked at .*\.kube.config\. Pass --kubeconfig/],
  ] as const)('%s, with no kubeconfig', async ([flags, code, message], test) => {
    test
      .expect(await outcome(test, flags.split(' ')))
      .toEqual({ code, lines: [test.expect.stringMatching(message)] });
  });

  it('a server that is not there', async (test) => {
    const proxy = await (await Scene.open(test)).proxy();
    const { kubeconfig, url } = proxy;
    const nowhere = `http://127.0.0.1:${await freePort()}`;
    writeFileSync(kubeconfig, readFileSync(kubeconfig, 'utf8').replace(url, nowhere));
    test.expect(await outcome(test, ['--kubeconfig', kubeconfig])).toEqual({
      code: 1,
      lines: [
        test.expect.stringContaining(
          `${nowhere} refused the connection (ECONNREFUSED). Check that the cluster is running`,
        ),
      ],
    });
  });

  it('a token that the server does not know', async (test) => {
    const { kubeconfig } = await (await Scene.open(test)).proxy('hunter2');
    const { code, lines } = await outcome(test, ['--kubeconfig', kubeconfig]);
    test
      .expect({ code, lines })
      .toEqual({ code: 1, lines: [test.expect.stringMatching(/401 .*log in again/)] });
    test.expect(lines[0]).not.toContain('hunter2');
  });

  it('a CRD that is not installed', async (test) => {
    const proxy = await (await Scene.open(test)).proxy();
    proxy.inject({ resource: 'widgets' }, { refuse: 404 });
    const { code, lines } = await outcome(test, [
      '--kubeconfig',
      proxy.kubeconfig,
      '--cache-sync-timeout=3s',
    ]);
    test.expect(code).toBe(1);
    for (const line of [lines[0], lines.at(-1)]) {
      test.expect(line).toMatch(/no widgets\.production\.test at v1: install its CustomResourceDefinition/);
    }
  });

  it('a port that is taken', async (test) => {
    const { kubeconfig, url } = await (await Scene.open(test)).proxy();
    const args = ['--kubeconfig', kubeconfig, '--metrics-bind-address', new URL(url).host];
    test.expect(await outcome(test, args)).toEqual({
      code: 1,
      lines: [test.expect.stringMatching(/Cannot serve metrics on .*: the port is in use\. Choose another/)],
    });
  });
});

describe.concurrent('the process', () => {
  it('serves probes and metrics, logs JSON lines, and exits with 0 on SIGINT', async (test) => {
    const scene = await Scene.open(test);
    const [metrics, probes] = [await loopbackPort(), await loopbackPort()];
    await scene.widgets.create('a');
    const operator = await scene.spawn([
      `--metrics-bind-address=${metrics.address}`,
      `--health-probe-bind-address=${probes.address}`,
    ]);
    await scene.status('a', { phase: 'Done' });

    test.expect(await probes.get('/readyz')).toEqual({ code: 200, body: 'ok\n' });
    test.expect((await probes.get('/metrics')).code).toBe(404);
    test.expect((await metrics.get('/metrics')).body).toMatch(/^process_resident_memory_bytes \d+$/m);
    test.expect(await operator.kill('SIGINT')).toBe(0);
    const lines = operator
      .output()
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line) as unknown);
    const passLine = {
      level: 'info',
      message: 'The pass began',
      controller: 'widgets',
      key: `${scene.namespace}/a`,
    };
    test.expect(lines).toContainEqual(test.expect.objectContaining(passLine));
  });

  it('exits with 0 on a SIGTERM that comes while the caches are still filling', async (test) => {
    const operator = await (await Scene.open(test)).spawn();
    operator.proxy.inject({ resource: 'widgets' }, { stall: true });
    await eventually(() => test.expect(operator.proxy.open({ resource: 'widgets' })).toHaveLength(1));

    test.expect(await operator.kill('SIGTERM')).toBe(0);
    test.expect(operator.output()).not.toContain('"error"');
  });

  it('exits at once on a second signal', async (test) => {
    const scene = await Scene.open(test);
    await scene.widgets.create('a', { spec: { busy: true } });
    const operator = await scene.spawn(['--shutdown-timeout=1h']);
    await operator.waitForOutput('The pass began');
    operator.signal('SIGTERM');
    await operator.waitForOutput('Stopping');

    test.expect(await operator.kill('SIGTERM')).toBe(143);
  });
});
