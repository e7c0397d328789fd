import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { api, controlPlane, freshNamespace, uniqueName } from '../../../test/support/control-plane.ts';
import { ROOT } from '../../../test/support/process.ts';
import { CommandFolder } from './command.ts';

it.concurrent('makes the Websites ready on a throwaway control plane, which ends with it', async (test) => {
  const example = join(ROOT, 'apps/website-operator');
  const dev = new CommandFolder(test).start(
    'dev',
    `${example}/src/controllers.ts`,
    '-f',
    `${example}/samples`,
    '--real',
  );
  await dev.waitForOutput('Starting etcd');
  await dev.waitForOutput('Using the API server');
  await dev.waitForOutput('Running');
  await dev.waitForOutput('status Website default/shop: Ready=True');
  const kubeconfig = /kubeconfig=(\S+)/.exec(dev.output())?.[1] ?? '';
  expect(existsSync(kubeconfig)).toBe(true);
  expect(dev.output()).not.toMatch(/would refuse|webhook/);

  expect(await dev.kill('SIGTERM')).toBe(0);
  expect(existsSync(kubeconfig)).toBe(false);
});

it.concurrent("writes from the in-memory cluster to a remote's real one", async (test) => {
  const namespace = await freshNamespace();
  const folder = new CommandFolder(test, {
    'main.js': `import { defineSingleton } from 'kubeactor';
      import { ConfigMap } from 'kubeactor/kinds';
      const body = { metadata: { namespace: '${namespace}', name: 'a' }, data: { from: 'dev' } };
      export default [defineSingleton({ name: 'a', reconcile: async (ctx) => void (await (await ctx.remote('east')).apply(ConfigMap, body)) })];`,
  });
  const dev = folder.start('dev', 'main.js', '--remote', `east=${controlPlane.kubeconfig}`);
  await dev.waitForOutput(`apply ConfigMap ${namespace}/a on east`);
  expect(await api('GET', `/api/v1/namespaces/${namespace}/configmaps/a`)).toMatchObject({
    data: { from: 'dev' },
  });
  expect(dev.output()).not.toContain('would refuse');
  expect(await dev.kill('SIGINT')).toBe(0);
});

it.concurrent(
  "applies to a kubeconfig's cluster and namespace, CRDs first, and deletes nothing there",
  async (test) => {
    const [namespace, group] = [await freshNamespace(), `${uniqueName()}.example.com`];
    const schema = { openAPIV3Schema: { type: 'object' } };
    const folder = new CommandFolder(test, {
      kubeconfig: readFileSync(controlPlane.kubeconfig, 'utf8').replace(
        /^( +)context:\n/m,
        `$&$1  namespace: ${namespace}\n`,
      ),
      'main.js': `import { defineController, defineResource } from 'kubeactor';
      const Note = defineResource({ group: '${group}', version: 'v1', kind: 'Note' });
      export default [defineController(Note, { reconcile: (_note, ctx) => ctx.log.info('saw ' + ctx.key) })];`,
      'samples/a.yaml': `apiVersion: ${group}/v1\nkind: Note\nmetadata: { name: a }`,
      'samples/z.json': JSON.stringify({
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata: { name: `notes.${group}` },
        spec: {
          group,
          scope: 'Namespaced',
          names: { kind: 'Note', plural: 'notes' },
          versions: [{ name: 'v1', served: true, storage: true, schema }],
        },
      }),
    });
    const dev = folder.start('dev', 'main.js', '-f', 'samples', '--kubeconfig', 'kubeconfig');
    await dev.waitForOutput(`saw ${namespace}/a`);

    folder.write('samples/a.yaml', `apiVersion: ${group}/v1\nkind: Note\nmetadata: { name: b }`);
    await dev.waitForOutput(`saw ${namespace}/b`);
    expect(await dev.kill('SIGINT')).toBe(0);
    expect(await api('GET', `/apis/${group}/v1/namespaces/${namespace}/notes`)).toMatchObject({
      items: [{ metadata: { name: 'a' } }, { metadata: { name: 'b' } }],
    });
  },
);
