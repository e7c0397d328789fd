import { defineAdmission, defineController, defineResource, toCrd, type AdmissionOptions } from 'kubeactor';
import { ConfigMap, Namespace, Secret } from 'kubeactor/kinds';
import { checkConversions, createTestEnv, simulate } from 'kubeactor/testing';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { backupIn } from './backup.ts';
import { timerIn } from './timer.ts';

const Timer = timerIn('example.com');
const v1 = (at: string): string =>
  `{ apiVersion: example.com/v1, kind: Timer, metadata: { name: a }, spec: { at: '${at}' } }`;
const envWith = (options: AdmissionOptions<ConfigMap>) =>
  createTestEnv({ controllers: [defineAdmission(ConfigMap, options)] });
const refuse: AdmissionOptions<ConfigMap>['validate'] = (_map, ctx) => ctx.deny('data', 'is refused');

describe('the in-memory cluster', () => {
  it('admits a request in another version, and checks the schema after the mutation', async () => {
    const admission = defineAdmission(Timer, {
      mutate: (timer) => ({ ...timer, spec: { ...timer.spec, minute: timer.spec.minute || 30 } }),
      validate({ spec }, ctx) {
        if (ctx.old && ctx.old.spec.hour !== spec.hour) ctx.deny('spec.hour', 'cannot change');
        ctx.warn('Timers are old.');
      },
    });
    const env = await createTestEnv({ controllers: [admission] });

    await expect(env.applyYaml(v1('13:13'))).rejects.toThrow('spec.minute: is unlucky');
    await env.applyYaml(v1('9:0'));
    await expect(env.patch(Timer, 'a', { spec: { hour: 10 } })).rejects.toMatchObject({
      code: 422,
      message: expect.stringContaining('spec.hour: cannot change'),
    });

    expect((await env.get(Timer, 'a'))?.spec).toEqual({ hour: 9, minute: 30 });
    expect(env.logs().map(({ message }) => message)).toContain('Timers are old.');
  });

  it('lets mutate fill in a required field', async () => {
    const env = await createTestEnv({
      controllers: [defineAdmission(Timer, { mutate: ({ spec }) => void (spec.minute ??= 5) })],
    });

    await env.applyYaml(
      '{ apiVersion: example.com/v2, kind: Timer, metadata: { name: a }, spec: { hour: 1 } }',
    );

    expect((await env.get(Timer, 'a'))?.spec).toEqual({ hour: 1, minute: 5 });
  });

  it('judges only what has changed, once a CRD is tightened', async () => {
    const tankOf = (size: z.ZodInt) =>
      defineResource({ group: 'example.com', version: 'v1', kind: 'Tank', spec: z.object({ size }) });
    const Tank = defineResource<{ spec: { size: number } }>({
      group: 'example.com',
      version: 'v1',
      kind: 'Tank',
    });
    const env = await createTestEnv({ controllers: [] });
    await env.applyYaml(JSON.stringify(toCrd(tankOf(z.int()))));
    await env.create(Tank, { metadata: { name: 'a' }, spec: { size: 9 } });
    await env.applyYaml(JSON.stringify(toCrd(tankOf(z.int().max(5)))));

    await expect(env.patch(Tank, 'a', { spec: { size: 8 } })).rejects.toThrow('spec.size');
    await expect(env.patch(Tank, 'a', { metadata: { labels: { a: 'b' } } })).resolves.toBeDefined();
  });

  it('refuses an object in the storage version that cannot be converted, with no admission', async () => {
    const Backup = backupIn('example.com', 'v1alpha1');
    const env = await createTestEnv({
      controllers: [defineController(Backup, { reconcile: () => undefined })],
    });

    await expect(
      env.applyYaml(
        '{ apiVersion: example.com/v1alpha1, kind: Backup, metadata: { name: a }, spec: { bucket: a, window: b } }',
      ),
    ).rejects.toThrow('No such window');
    expect(await env.list(Backup)).toEqual([]);
  });

  it('shows handlers the hub for an update in the storage version, and refuses one that has none', async () => {
    const Backup = backupIn('example.com', 'v1alpha1');
    const admission = defineAdmission(Backup, {
      mutate({ spec }, { old }) {
        if (old) spec.to = spec.from + old.spec.to;
      },
    });
    const env = await createTestEnv({ controllers: [admission] });
    const apply = (window: string): Promise<unknown> =>
      env.applyYaml(
        `{ apiVersion: example.com/v1alpha1, kind: Backup, metadata: { name: a }, spec: { bucket: a, window: ${window} } }`,
      );
    await apply('1-2');

    await expect(apply('never')).rejects.toThrow(/422.*No such window/);
    await apply('5-9');

    expect((await env.get(Backup, 'a'))?.spec).toMatchObject({ from: 5, to: 7 });
  });

  it('refuses an update whose mutation cannot be stored, even under Ignore, and quotes no Secret', async () => {
    const Backup = backupIn('example.com', 'v1alpha1');
    const admission = defineAdmission(Backup, {
      failurePolicy: 'Ignore',
      rbac: [{ kind: Secret, verbs: ['get'] }],
      async mutate({ spec }, ctx) {
        if (spec.note === 'secret') await ctx.get(Secret, { namespace: 'default', name: 'a' });
        if (spec.note) spec.to = 666;
      },
    });
    const env = await createTestEnv({ controllers: [admission] });
    const apply = (note: string): Promise<unknown> =>
      env.applyYaml(
        `{ apiVersion: example.com/v1alpha1, kind: Backup, metadata: { name: a }, spec: { bucket: a, window: 1-2, note: '${note}' } }`,
      );
    await apply('');

    await expect(apply('plain')).rejects.toThrow(/422.*No such hour/);
    await expect(apply('secret')).rejects.toThrow(/422.*withheld/);
  });

  it('removes the fields that a manifest leaves out as it moves to another version', async () => {
    const Backup = backupIn('example.com');
    const env = await createTestEnv({ controllers: [], resources: [Backup] });
    const apply = (version: string, spec: object): Promise<unknown> =>
      env.applyYaml(
        JSON.stringify({
          apiVersion: `example.com/${version}`,
          kind: 'Backup',
          metadata: { name: 'a' },
          spec,
        }),
      );

    await apply('v1alpha1', { bucket: 'east', window: '1-2', count: 5, note: 'old' });
    await apply('v1', { target: 'west', from: 3, to: 4 });

    expect((await env.get(Backup, 'a'))?.spec).toEqual({
      target: 'west',
      from: 3,
      to: 4,
      copies: 1,
    });
  });

  it('follows selectors and match conditions, and spares kube-system unless told otherwise', async () => {
    const matchConditions = [
      { name: 'big', expression: "size(object.data) > 1 && request.operation == 'CREATE'" },
    ];
    const outcome = async (
      options: AdmissionOptions<ConfigMap>,
      namespace: string,
      data = {},
    ): Promise<string> => {
      const env = await envWith({ validate: refuse, ...options });
      await env.apply(Namespace, { metadata: { name: 'shop', labels: { team: 'a' } } });
      return env.create(ConfigMap, { metadata: { generateName: 'a-', namespace }, data }).then(
        () => 'allowed',
        () => 'refused',
      );
    };

    expect(await outcome({}, 'shop')).toBe('refused');
    expect(await outcome({}, 'kube-system')).toBe('allowed');
    expect(await outcome({ namespaceSelector: {} }, 'kube-system')).toBe('refused');
    expect(await outcome({ namespaceSelector: 'team=a' }, 'shop')).toBe('refused');
    expect(await outcome({ namespaceSelector: 'team=a' }, 'default')).toBe('allowed');
    expect(await outcome({ objectSelector: 'checked' }, 'shop')).toBe('allowed');
    expect(await outcome({ matchConditions }, 'shop', { a: '' })).toBe('allowed');
    expect(await outcome({ matchConditions }, 'shop', { a: '', b: '' })).toBe('refused');
  });

  it('can refuse a deletion, with a ctx that reads and cannot write', async () => {
    const env = await envWith({
      operations: ['DELETE'],
      rbac: [{ kind: Secret, verbs: ['get'] }],
      async validate({ metadata }, ctx) {
        expect(Object.keys(ctx).sort().join()).toBe(
          'deny,dryRun,get,list,log,old,operation,signal,user,warn',
        );
        if (await ctx.get(Secret, { name: metadata.name })) ctx.deny('metadata.name', 'is in use');
      },
    });
    await env.apply(ConfigMap, { metadata: { name: 'a' } });
    await env.apply(Secret, { metadata: { name: 'a' } });

    await expect(env.delete(ConfigMap, 'a')).rejects.toThrow('is in use');
    await env.delete(Secret, 'a');
    await env.delete(ConfigMap, 'a');
    expect(await env.list(ConfigMap)).toEqual([]);
  });

  it('asks about each object of a deleteAll', async () => {
    const sweeper = defineController(Secret, {
      rbac: [{ kind: ConfigMap, verbs: ['deleteAll'] }],
      reconcile: (_secret, ctx) =>
        ctx.deleteAll(ConfigMap, { namespace: 'default' }).then(
          () => undefined,
          (error) => ctx.log.info(String(error)),
        ),
    });
    const env = await createTestEnv({
      controllers: [sweeper, defineAdmission(ConfigMap, { operations: ['DELETE'], validate: refuse })],
    });
    await env.apply(ConfigMap, { metadata: { name: 'a' } });
    await env.apply(Secret, { metadata: { name: 'a' } });
    await env.settle();

    expect(JSON.stringify(env.logs())).toContain('is refused');
    expect(await env.list(ConfigMap)).toHaveLength(1);
  });

  it('lets a terminating object lose a finalizer, but gain nothing in the same write', async () => {
    const env = await envWith({ operations: ['UPDATE'], validate: refuse });
    await env.create(ConfigMap, { metadata: { name: 'a', finalizers: ['example.com/keep'] } });
    const release = (metadata = {}): Promise<unknown> =>
      env.patch(ConfigMap, 'a', { metadata: { finalizers: [], ...metadata } });

    await expect(release()).rejects.toThrow('is refused');
    await env.delete(ConfigMap, 'a');
    await expect(release({ annotations: { a: 'b' } })).rejects.toThrow('is refused');
    await release();
    expect(await env.list(ConfigMap)).toEqual([]);
  });

  it('aborts a handler that overruns, and fails one that returns a verdict or a part', async () => {
    let signal: AbortSignal | undefined;
    const slow = await envWith({ validate: (_map, ctx) => new Promise(() => (signal = ctx.signal)) });
    const refusal = slow.apply(ConfigMap, { metadata: { name: 'a' } }).catch(String);
    await slow.advance(10_000);
    expect(await refusal).toContain('longer than its timeoutMs');
    expect(signal?.aborted).toBe(true);

    const mistaken = async (options: object) =>
      (await envWith(options)).apply(ConfigMap, { metadata: { name: 'a' } });
    await expect(mistaken({ validate: () => false })).rejects.toThrow('Call ctx.deny(field, message)');
    await expect(mistaken({ mutate: () => ({ data: {} }) })).rejects.toThrow(
      'must return the whole ConfigMap',
    );
    await expect(mistaken({ mutate: () => null, failurePolicy: 'Ignore' })).resolves.toBeDefined();
  });

  it("admits a controller's writes in a simulation, also while the operator is down", async () => {
    const copier = defineController(Timer, {
      owns: [ConfigMap],
      reconcile: async ({ spec }, ctx) =>
        void (await ctx.apply(ConfigMap, { data: { note: spec.note ?? '' } })),
    });
    const report = await simulate({
      runs: 15,
      controllers: () => [
        copier,
        defineAdmission(Timer, { mutate: ({ spec }) => void (spec.note ??= 'default') }),
        defineAdmission(ConfigMap, { mutate: ({ metadata }) => void (metadata.labels = { seen: 'yes' }) }),
      ],
      async scenario(env) {
        await env.applyYaml(v1('9:0'));
        await env.settle();
        expect(await env.list(ConfigMap)).toHaveLength(1);
      },
      invariant: async (cluster) =>
        (await cluster.list(ConfigMap)).every(
          ({ metadata, data }) => metadata.labels?.seen && data?.note === 'default',
        ),
    });
    expect(report.faults).toBeGreaterThan(0);
  });
});

describe('defineAdmission', () => {
  it.each([
    [{}, 'it needs a mutate or a validate function'],
    [{ validate: refuse, name: 'A/b' }, 'its name must be'],
    [{ validate: refuse, operations: ['create'] }, 'one or more of CREATE, UPDATE, DELETE'],
    [{ validate: refuse, timeoutMs: 31_000 }, 'at most 30000'],
    [{ validate: refuse, failurePolicy: 'fail' }, 'Fail or Ignore'],
    [{ validate: refuse, objectSelector: 'a b' }, 'in objectSelector'],
    [{ mutate: refuse, operations: ['DELETE'] }, 'mutate never runs on DELETE'],
  ])('refuses %j', (options, message) => {
    expect(() => defineAdmission(ConfigMap, options as never)).toThrow(message);
  });

  it('refuses a misspelt option, and a name that is taken', async () => {
    expect(() => defineAdmission(ConfigMap, { validate: refuse, timeout: 5 } as never)).toThrow(
      'Did you mean timeoutMs?',
    );
    const matchConditions = [{ name: 'a', expression: 'true', message: 'No.' }];
    expect(() => defineAdmission(ConfigMap, { validate: refuse, matchConditions })).toThrow(
      '"message" is not an option',
    );
    const twin = defineAdmission(ConfigMap, { validate: refuse });
    await expect(createTestEnv({ controllers: [twin, twin] })).rejects.toThrow(
      'Two admission webhooks are named configmap',
    );
  });
});

describe('checkConversions', () => {
  const lossy = (keeps: boolean) =>
    defineResource({
      group: 'example.com',
      version: 'v2',
      kind: 'Tank',
      spec: z.object({ name: z.string(), size: z.int().min(0) }),
      versions: {
        v1: {
          spec: z.object({ name: z.string(), size: z.int().min(0).max(100) }),
          toHub: ({ spec, metadata }) => ({
            spec: { ...spec, size: Number(metadata.annotations?.size ?? spec.size) },
          }),
          fromHub: ({ spec, metadata }) => ({
            spec: { ...spec, size: Math.min(spec.size, 100) },
            metadata: { annotations: { ...metadata.annotations, ...(keeps && { size: String(spec.size) }) } },
          }),
        },
      },
    });

  it('passes conversions that lose nothing, by an annotation too', async () => {
    await expect(checkConversions(Timer)).resolves.toBeUndefined();
    await expect(checkConversions(lossy(true))).resolves.toBeUndefined();
  });

  it('tries parts of objects, as server-side apply sends them', async () => {
    const signedBy = (signature: z.ZodString) => {
      const spec = z.object({ note: z.string(), signature });
      const same = (object: { spec: z.output<typeof spec> }) => {
        if (!object.spec.signature.startsWith('x')) throw new Error('No signature.');
        return { spec: object.spec };
      };
      const versions = { v1: { spec, toHub: same, fromHub: same } };
      return defineResource({ group: 'example.com', version: 'v2', kind: 'Letter', spec, versions });
    };
    const hidden = z.string().refine((text) => text.startsWith('x'));

    await expect(checkConversions(signedBy(hidden), { runs: 5 })).rejects.toThrow(
      /a part of.*server-side apply.*No signature/s,
    );
    await expect(checkConversions(signedBy(z.string().regex(/^x/)))).resolves.toBeUndefined();
  });

  it('reports the smallest object that does not survive, the same for the same seed', async () => {
    const report = await checkConversions(lossy(false), { seed: 7 }).catch(String);

    expect(report).toContain('from v2 to v1 and back (seed 7): spec.size was 101, and comes back as 100');
    expect(report).toContain('"name": ""');
    expect(await checkConversions(lossy(false), { seed: 7 }).catch(String)).toBe(report);
    await expect(checkConversions(ConfigMap)).rejects.toThrow('has one version');
  });
});
