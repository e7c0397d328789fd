// A kind with several versions, under server-side apply.
import {
  defineAdmission,
  defineController,
  defineResource,
  toCrd,
  type KubeObject,
  type Resource,
} from 'kubeactor';
import type { CustomResourceDefinition } from 'kubeactor/kinds';
import { expect, it, type TestContext } from 'vitest';
import { z } from 'zod';
import { CommandFolder } from '../../apps/cli/test/command.ts';
import {
  api,
  controlPlane,
  freePort,
  freshNamespace,
  installCrd,
  kubectl,
  uniqueName,
} from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { ROOT } from '../support/process.ts';
import { backupIn } from './backup.ts';
import { serve } from './served.ts';
import { timerIn } from './timer.ts';

const nothing = (): void => undefined;
const freshGroup = (): string => `${uniqueName()}.example.com`;
const applyOnServer = (object: object, ...flags: string[]): Promise<string> =>
  kubectl(['apply', '--server-side', '--filename=-', ...flags], JSON.stringify(object));

/** Installs the kind as manifests do. Its controller is left to `start`. */
async function install(test: TestContext, kind: Resource) {
  const [port, namespace] = [await freePort(), await freshNamespace()];
  const crd = toCrd(kind, { webhook: { url: `https://127.0.0.1:${port}` } });
  await applyOnServer(crd);
  await installCrd(crd);
  const crdPath = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`;
  const path = (version: string): string =>
    `/apis/${kind.group}/${version}/namespaces/${namespace}/${kind.plural}`;
  const object = (version: string, spec: object, name = 'a'): object => ({
    apiVersion: `${kind.group}/${version}`,
    kind: kind.kind,
    metadata: { name, namespace },
    spec,
  });
  return {
    crd,
    crdPath,
    port,
    path,
    object,
    start: async (controllers = [defineController(kind, { reconcile: nothing })], options = {}) => {
      const served = await serve(test, controllers, { port, namespaces: [namespace], ...options });
      test.onTestFinished(async () => void (await kubectl(['delete', 'crd', crd.metadata.name])));
      return served;
    },
    specIn: async (version: string) => (await api<{ spec: object }>('GET', `${path(version)}/a`)).spec,
  };
}

it.for(['v1', 'v1alpha1'])('a manifest moves between versions, stored as %s', async (storage, test) => {
  const { start, object, specIn } = await install(test, backupIn(freshGroup(), storage));
  await start();
  const old = { bucket: 'east', window: '1-2', count: 5, note: 'old' };
  await eventually(() => applyOnServer(object('v1alpha1', old)));

  await applyOnServer(object('v1', { target: 'west', from: 3, to: 4 }));
  expect(await specIn('v1')).toEqual({ target: 'west', from: 3, to: 4, copies: 1 });

  await applyOnServer(object('v1alpha1', old));
  expect(await specIn('v1')).toEqual({ target: 'east', from: 1, to: 2, copies: 5, note: 'old' });
});

it("the manual's conversion, which counts on a spec, lets a manifest move and drop its label", async (test) => {
  const Backup = defineResource({
    group: freshGroup(),
    version: 'v1',
    kind: 'Backup',
    spec: z.object({ target: z.string() }),
    versions: {
      v1alpha1: {
        spec: z.object({ bucket: z.string() }),
        toHub: ({ spec }) => ({ spec: { target: spec.bucket } }),
        fromHub: ({ spec }) => ({ spec: { bucket: spec.target } }),
      },
    },
  });
  const { start, object, path } = await install(test, Backup);
  await start();
  const old = object('v1alpha1', { bucket: 'east' }) as KubeObject;
  await eventually(() => applyOnServer({ ...old, metadata: { ...old.metadata, labels: { a: 'b' } } }));

  await applyOnServer(object('v1', { target: 'west' }));

  const moved = await api('GET', `${path('v1')}/a`);
  expect(moved).toHaveProperty('spec', { target: 'west' });
  expect(moved).not.toHaveProperty('metadata.labels.a');
});

it('a field that leaves a manifest is removed, while another manager writes in the old version', async (test) => {
  const { start, object, specIn } = await install(test, backupIn(freshGroup()));
  await start();
  const required = { target: 'east', from: 1, to: 2 };
  await applyOnServer(object('v1', { ...required, copies: 5, mirror: 'https://example.com' }));
  await eventually(() => applyOnServer(object('v1alpha1', { note: 'theirs' }), '--field-manager=other'));

  await applyOnServer(object('v1', required));
  expect(await specIn('v1')).toEqual({ ...required, copies: 1, note: 'theirs' });

  await applyOnServer(object('v1alpha1', {}), '--field-manager=other');
  expect(await specIn('v1')).toEqual({ ...required, copies: 1 });
});

it('an object that another version cannot show is refused, with no admission', async (test) => {
  const { start, object, path } = await install(test, backupIn(freshGroup(), 'v1alpha1'));
  const create = (name: string, window: string, query = ''): Promise<unknown> =>
    api('POST', path('v1alpha1') + query, object('v1alpha1', { bucket: 'east', window }, name));
  const { manager } = await start();

  await eventually(() =>
    expect(create('bad', 'never', '?dryRun=All')).rejects.toThrow(/422.*toHub failed: No such window/s),
  );
  await create('a', '1-2');
  const patch = (part: string, body: object): Promise<unknown> =>
    api('PATCH', `${path('v1alpha1')}/a${part}`, body);
  await expect(patch('', { spec: { window: 'never' } })).rejects.toThrow('No such window');
  await expect(patch('/status', { status: { phase: 'Lost' } })).rejects.toThrow('No such phase');
  const unwatched = { ...object('v1alpha1', { bucket: 'east', window: 'never' }), metadata: { name: 'a' } };
  await expect(applyOnServer(unwatched, '--namespace=default')).rejects.toThrow('No such window');
  expect(await api('GET', path('v1'))).toMatchObject({ items: [{ spec: { from: 1, to: 2 } }] });

  await manager.stop();
  await expect(create('unchecked', 'never')).rejects.toThrow('failed calling webhook');
});

it.for(['DELETE', 'UPDATE'] as const)(
  'an object that cannot be converted can be repaired, with a webhook on %s',
  async (operation, test) => {
    const Backup = backupIn(freshGroup(), 'v1alpha1');
    const { crd, port, object, path, specIn } = await install(test, Backup);
    const bad = (name: string): object => object('v1alpha1', { bucket: 'east', window: 'never' }, name);
    await api('POST', path('v1alpha1'), bad('a'));
    await serve(test, [defineAdmission(Backup, { operations: [operation], validate: nothing })], { port });
    await eventually(() =>
      expect(api('POST', `${path('v1alpha1')}?dryRun=All`, bad('b'))).rejects.toThrow('No such window'),
    );

    const label = () => api('PATCH', `${path('v1alpha1')}/a`, { metadata: { labels: { broken: 'yes' } } });
    // A handler cannot be shown this object, and must not be passed over.
    if (operation === 'UPDATE')
      await eventually(() => expect(label()).rejects.toThrow(/422.*No such window/s));
    else await label();
    await api('PATCH', `${path('v1alpha1')}/a`, { spec: { window: '1-2' } });

    expect(await specIn('v1')).toMatchObject({ from: 1, to: 2 });
    await kubectl(['delete', 'crd', crd.metadata.name]);
  },
);

it('stored as the hub, an object that fromHub refuses is refused, and writes need no replica', async (test) => {
  const { start, object, path } = await install(test, backupIn(freshGroup()));
  const create = (to: number): Promise<unknown> =>
    api('POST', `${path('v1')}?dryRun=All`, object('v1', { target: 'east', from: 1, to }));
  const { manager } = await start();

  await eventually(() => expect(create(666)).rejects.toThrow('fromHub failed: No such hour'));
  await manager.stop();
  await expect(create(2)).resolves.toMatchObject({ spec: { to: 2 } });
});

it.for(['v1', 'v1alpha1'])(
  'with no replica, a finalizer can be removed in the storage version %s',
  async (storage, test) => {
    const Backup = backupIn(freshGroup(), storage);
    const { start, object, path } = await install(test, Backup);
    const expression = "request.userInfo.username != 'nobody' && !has(object.metadata.generateName)";
    const { manager } = await start([
      defineAdmission(Backup, { mutate: nothing }),
      defineAdmission(Backup, { name: 'some', matchConditions: [{ name: 'some', expression }] }),
    ]);
    const made = object('v1', { target: 'east', from: 1, to: 2 }) as KubeObject;
    await eventually(() =>
      applyOnServer({ ...made, metadata: { ...made.metadata, finalizers: ['example.com/keep'] } }),
    );
    await api('DELETE', `${path('v1')}/a`);
    await manager.stop();

    await expect(
      api('PATCH', `${path(storage)}/a`, { metadata: { finalizers: null }, spec: { note: 'more' } }),
    ).rejects.toThrow('failed calling webhook');
    await api('PATCH', `${path(storage)}/a`, { metadata: { finalizers: null } });

    await expect(api('GET', `${path(storage)}/a`)).rejects.toThrow('responded 404');
  },
);

it('handlers and their conditions get the hub, whatever the version of an update', async (test) => {
  const Backup = backupIn(freshGroup(), 'v1alpha1');
  const { start, object, path, specIn } = await install(test, Backup);
  const isWest = { name: 'west', expression: "has(object.spec.target) && object.spec.target == 'west'" };
  await start([
    defineAdmission(Backup, {
      mutate({ spec }, { old }) {
        if (old && spec.from !== old.spec.from) spec.to = spec.from + 1;
      },
      validate({ spec }, ctx) {
        if (spec.copies < (ctx.old?.spec.copies ?? 0)) ctx.deny('spec.copies', 'cannot shrink');
      },
    }),
    defineAdmission(Backup, {
      name: 'west',
      matchConditions: [isWest],
      validate: (_backup, ctx) => ctx.deny('spec.target', 'is closed'),
    }),
  ]);
  await eventually(() => applyOnServer(object('v1', { target: 'east', from: 1, to: 2, copies: 3 })));
  const patch = (version: string, spec: object, query = ''): Promise<unknown> =>
    api('PATCH', `${path(version)}/a${query}`, { spec });

  await eventually(() =>
    expect(patch('v1alpha1', { count: 2 }, '?dryRun=All')).rejects.toThrow('cannot shrink'),
  );
  await expect(patch('v1', { copies: 2 })).rejects.toThrow('cannot shrink');
  await expect(patch('v1alpha1', { bucket: 'west' })).rejects.toThrow('is closed');
  await patch('v1alpha1', { window: '5-9' });
  expect(await specIn('v1alpha1')).toEqual({ bucket: 'east', window: '5-6', count: 3 });
  await patch('v1', { from: 7 });
  expect(await specIn('v1alpha1')).toEqual({ bucket: 'east', window: '7-8', count: 3 });
});

it.for(['labels', 'annotations'] as const)(
  'a condition sees the %s that toHub sets, in an update of the storage version',
  async (marks, test) => {
    const Backup = defineResource({
      group: freshGroup(),
      version: 'v1',
      kind: 'Backup',
      storage: 'v1alpha1',
      spec: z.object({ copies: z.int() }),
      versions: {
        v1alpha1: {
          spec: z.object({ count: z.int(), tier: z.string() }),
          toHub: ({ spec: { count, tier }, metadata }) => ({
            metadata: { [marks]: { ...metadata[marks], tier } },
            spec: { copies: count },
          }),
          fromHub: ({ spec, metadata }) => {
            const { tier = 'dev', ...others } = metadata[marks] ?? {};
            return { metadata: { [marks]: others }, spec: { count: spec.copies, tier } };
          },
        },
      },
    });
    const { start, object, path } = await install(test, Backup);
    const expression = `object.metadata.?${marks}.?tier.orValue('') == 'prod'`;
    await start([
      defineAdmission(Backup, {
        matchConditions: [{ name: 'prod', expression }],
        validate({ spec }, ctx) {
          if (spec.copies < 2) ctx.deny('spec.copies', 'prod needs two');
        },
      }),
    ]);
    const create = (count: number, query = ''): Promise<unknown> =>
      api('POST', path('v1alpha1') + query, object('v1alpha1', { count, tier: 'prod' }));
    await eventually(() => expect(create(1, '?dryRun=All')).rejects.toThrow('prod needs two'));
    await create(3);

    await expect(api('PATCH', `${path('v1alpha1')}/a`, { spec: { count: 1 } })).rejects.toThrow(
      'prod needs two',
    );
  },
);

const withoutV1 = ({ group, kind }: Resource): object =>
  toCrd(defineResource({ group, kind, version: 'v2', spec: z.object({ hour: z.int(), minute: z.int() }) }));
const caBundleOf = async (crdPath: string): Promise<string | undefined> =>
  (await api<CustomResourceDefinition>('GET', crdPath)).spec.conversion?.webhook?.clientConfig?.caBundle;
const setCaBundle = (crdPath: string, manager: string, caBundle: string | null | undefined) =>
  api<KubeObject>('PATCH', `${crdPath}?fieldManager=${manager}`, {
    spec: { conversion: { webhook: { clientConfig: { caBundle } } } },
  });

it('the last version that converts can be removed by a server-side apply', async (test) => {
  const Timer = timerIn(freshGroup());
  const { start, crd, crdPath } = await install(test, Timer);
  await start();
  const caBundle = await caBundleOf(crdPath);
  await applyOnServer(crd);
  expect(await caBundleOf(crdPath)).toEqual(caBundle ?? 'a caBundle');

  await applyOnServer(withoutV1(Timer));

  expect(await api('GET', crdPath)).toHaveProperty('spec.conversion', { strategy: 'None' });
});

it('a caBundle that an earlier release owns is kept, and given up', async (test) => {
  const Timer = timerIn(freshGroup());
  const { start, crdPath, port } = await install(test, Timer);
  const names = { leaderElectResourceName: uniqueName(), leaderElectResourceNamespace: 'default' };
  const earlier = await serve(test, [defineAdmission(Timer)], { port, ...names });
  await earlier.manager.stop();
  const caBundle = await caBundleOf(crdPath);
  await setCaBundle(crdPath, 'kubeactor-webhook', null);
  const { metadata } = await setCaBundle(crdPath, 'kubeactor-webhook', caBundle);
  expect(metadata.managedFields?.map(({ manager }) => manager)).toContain('kubeactor-webhook');

  await start([defineAdmission(Timer)], names);

  expect(await caBundleOf(crdPath)).toBe(caBundle);
  await applyOnServer(withoutV1(Timer));
});

it("migrate frees a caBundle that cert-manager's injector owns", async (test) => {
  const Timer = timerIn(freshGroup());
  const { crd, crdPath } = await install(test, Timer);
  const caBundle = btoa(controlPlane.ca);
  await setCaBundle(crdPath, 'cainjector', caBundle);
  const folder = new CommandFolder(test, {
    'main.ts': `import { defineAdmission } from 'kubeactor';
      import { timerIn } from '${ROOT}test/webhooks/timer.ts';
      export const resources = [timerIn('${Timer.group}')];
      export default resources.map((kind) => defineAdmission(kind));`,
  });

  expect(await folder.start('migrate', 'main.ts', '--kubeconfig', controlPlane.kubeconfig).exited).toBe(0);

  expect(await caBundleOf(crdPath)).toBe(caBundle);
  await applyOnServer(withoutV1(Timer));
  await kubectl(['delete', 'crd', crd.metadata.name]);
});
