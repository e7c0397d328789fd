import {
  defineController,
  defineResource,
  TerminalError,
  toCrd,
  type Context,
  type ObjectOf,
  type SyncResult,
} from '@kubeactor/core';
import { ConfigMap, Service } from 'kubeactor/kinds';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { kubectl } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { Gadget } from '../support/gadget.ts';
import { openRig, PLACES, ready } from './rig.ts';

const address = { group: 'defaults.test', version: 'v1', kind: 'Backup' } as const;
const where = { bucket: z.string().optional() };
/** The CRD in the cluster is a release behind the code. */
const OldBackup = defineResource({
  ...address,
  spec: z.object({}),
  status: z.object({ where: z.object(where).optional() }),
});
const Backup = defineResource({
  ...address,
  spec: z.object({ tier: z.string().optional() }),
  status: z.object({
    isSent: z.boolean().optional(),
    where: z.object({ ...where, region: z.string().optional() }).optional(),
  }),
});
type Backup = ObjectOf<typeof Backup>;

describe.concurrent.for(PLACES)('%s', (place) => {
  describe('a write that the server keeps only in part', () => {
    it.for([
      [{ isSent: true }, 'status.isSent'],
      [{ isSent: false }, 'status.isSent'],
      [{ where: { bucket: 'b', region: 'r' } }, 'status.where.region'],
    ] as const)('rejects every flush of %j, and guards the effect', async ([change, field], test) => {
      const { user, start, sees } = await openRig(test, place, [OldBackup]);
      await user.create(OldBackup, 'b', { spec: {} });
      let effects = 0;
      const { passes } = await start([
        defineController(Backup, {
          async reconcile(_, ctx) {
            ctx.setStatus(change);
            await ctx.flushStatus();
            effects++;
          },
        }),
      ]);
      await eventually(() => expect(passes.length).toBeGreaterThan(2));
      const message = expect.stringMatching(new RegExp(`dropped ${field} .*backups.defaults.test`));
      expect([effects, passes[2]?.error]).toEqual([0, message]);
      await sees(OldBackup, 'b', ready('False', { message }));
    });

    it('fails the pass that set it, whose Ready then stays False through the retries', async (test) => {
      const { user, start, sees } = await openRig(test, place, [OldBackup]);
      await user.create(OldBackup, 'b', { spec: {} });
      const { passes, wire } = await start([
        defineController(Backup, { reconcile: (_, ctx) => ctx.setStatus({ isSent: true }) }),
      ]);
      await sees(OldBackup, 'b', ready('False'));
      wire.sent.length = passes.length = 0;
      await eventually(() => expect(passes.length).toBeGreaterThan(1));
      expect(JSON.stringify(wire.find({ subresource: 'status' }).map(({ body }) => body))).not.toContain(
        'Reconciled',
      );
    });

    it('is refused whole in a create, an update, a patch and an apply', async (test) => {
      const { user, start, namespace, names } = await openRig(test, place, [OldBackup]);
      const { metadata } = await user.create(OldBackup, 'b', { spec: {} });
      const { client } = (await start([])).manager;
      const [labels, spec] = [{ a: 'b' }, { tier: 'cold' }];
      const writes = [
        () => client.create(Backup, { metadata: { namespace, name: 'new' }, spec }),
        async () => client.update(Backup, { ...(await client.get(Backup, metadata))!, spec }),
        () => client.patch(Backup, metadata, { metadata: { labels }, spec }),
        () => client.apply(Backup, { metadata: { namespace, name: 'b' }, spec }, { dryRun: true }),
      ];
      for (const write of writes)
        await expect(write()).rejects.toThrow(/spec\.tier.*CustomResourceDefinition backups/);
      expect([await names(OldBackup), (await user.get(OldBackup, 'b'))?.metadata]).toEqual([['b'], metadata]);
    });

    it('is refused before it is sent if it is a status in a body, unless that only repeats what is there', async (test) => {
      const { user, start, namespace } = await openRig(test, place);
      await user.create(Gadget, 'g', { spec: {} });
      const { metadata } = await user.patch(Gadget, 'g', { status: { text: 'old' } }, 'status');
      const { manager, wire } = await start([]);
      const { client } = manager;
      const status = { text: 'new' };
      const read = (await client.get(Gadget, metadata))!;
      const writes = [
        () => client.create(Gadget, { metadata: { namespace, name: 'new' }, spec: {}, status }),
        () => client.apply(Gadget, { metadata: { namespace, name: 'g' }, status }),
        () => client.patch(Gadget, metadata, { status }),
        () =>
          client.patch(Gadget, metadata, [{ op: 'add', path: '/status/text', value: 'new' }], {
            type: 'json',
          }),
        () => client.update(Gadget, { ...read, status }),
      ];
      for (const write of writes)
        await expect(write()).rejects.toThrow(/given a status.*Nothing was written/);
      expect(wire.writes).toEqual([]);

      await client.update(Gadget, { ...read, spec: { text: 'edited' } });
      const service = { metadata: { namespace, name: 's' }, spec: { ports: [{ port: 80 }] } };
      await client.apply(Service, { ...service, status: { loadBalancer: {} } });
      expect(wire.writes).toEqual(['update Gadget g', 'apply Service s']);
    });
  });

  describe('standard conditions, by default,', () => {
    const failsOn = (text: string, before?: (gadget: Gadget, ctx: Context<Gadget>) => unknown) => ({
      async reconcile(gadget: Gadget, ctx: Context<Gadget>) {
        await before?.(gadget, ctx);
        if (gadget.spec.text === text) throw new Error('It broke.');
      },
    });

    it('read as in progress before the first pass', async (test) => {
      const { user } = await openRig(test, place);
      expect((await user.create(Gadget, 'g', { spec: {} })).status).toEqual({ observedGeneration: -1 });
    });

    it.for([
      ['sets nothing', undefined],
      [
        'carries its status along',
        ({ status }: Gadget, ctx: Context<Gadget>) => ctx.setStatus({ ...status }),
      ],
    ] as const)('follow failures and recoveries of a controller that %s', async ([, before], test) => {
      const { user, start, sees } = await openRig(test, place);
      await start([defineController(Gadget, failsOn('bad', before))]);
      await user.create(Gadget, 'g', { spec: { text: 'bad' } });
      for (const text of ['good', 'bad', 'good']) {
        await sees(Gadget, 'g', ready(text === 'good' ? 'False' : 'True'));
        await user.patch(Gadget, 'g', { spec: { text } });
      }
      await sees(Gadget, 'g', {
        status: { observedGeneration: 4, conditions: [{ type: 'Ready', status: 'True' }] },
      });
    });

    it('show a failure whose own status the server refuses', async (test) => {
      const { user, start, sees } = await openRig(test, place);
      await user.create(Gadget, 'g', { spec: { text: 'good' } });
      await start([
        defineController(Gadget, {
          reconcile({ spec }, ctx) {
            ctx.setStatus({ text: spec.text === 'good' ? 'fine' : (7 as never) });
            ctx.setCondition({ type: 'Ready', status: true, reason: 'Up' });
          },
        }),
      ]);
      await user.patch(Gadget, 'g', { spec: { text: 'bad' } });
      await sees(Gadget, 'g', ready('False', { message: expect.stringContaining('status.text') }));
    });

    it.for([
      ['if (status)', ({ status }: Gadget) => Boolean(status), 'first'],
      [
        'if it has observed the generation',
        ({ status, metadata }: Gadget) => status?.observedGeneration === metadata.generation,
        'second',
      ],
    ] as const)(
      'do not make a pass that returns %s skip its own retry',
      async ([, isDone, failing], test) => {
        const { user, start, sees } = await openRig(test, place);
        let failures = 2;
        await user.create(Gadget, 'g', { spec: { text: 'first' } });
        await start([
          defineController(Gadget, {
            reconcile(gadget, ctx) {
              if (isDone(gadget)) return;
              if (gadget.spec.text === failing && failures-- > 0) throw new Error('Not yet.');
              ctx.setStatus({ text: gadget.spec.text });
            },
          }),
        ]);
        await user.patch(Gadget, 'g', { spec: { text: failing } });
        await sees(Gadget, 'g', { status: { text: failing } });
      },
    );

    const notYet = { type: 'Ready', status: false, reason: 'Provisioning' };
    const VERDICTS: [string, (gadget: Gadget, ctx: Context<Gadget>) => SyncResult, string[]][] = [
      [
        'waits',
        ({ status }, ctx) => {
          if (status?.text) return { requeueAfterMs: 30_000 };
          ctx.setStatus({ text: 'Provisioning' });
          return ctx.setCondition(notYet);
        },
        ['Provisioning', 'Reconciling'],
      ],
      [
        'skips a generation that it has seen',
        ({ status, metadata }, ctx) =>
          status?.observedGeneration === metadata.generation ? undefined : ctx.setCondition(notYet),
        ['Provisioning', 'Reconciling'],
      ],
      ...[TerminalError, Error].map((Failure): (typeof VERDICTS)[number] => [
        `returns at the phase that it set with a ${Failure.name}`,
        ({ status }, ctx) => {
          if (status?.text === 'Failed') return;
          ctx.setStatus({ text: 'Failed' });
          throw new Failure('No quota.');
        },
        ['ReconcileFailed', 'Stalled'],
      ]),
    ];
    it.for(VERDICTS)(
      'do not turn Ready for a pass that only %s, also after a restart',
      async ([, reconcile, [reason, type]], test) => {
        const { user, start, sees } = await openRig(test, place);
        await user.create(Gadget, 'g', { spec: {} });
        const expected = { status: { conditions: [{ type: 'Ready', status: 'False', reason }, { type }] } };
        for (let runs = 0; runs < 2; runs++) {
          const { manager, again } = await start([defineController(Gadget, { reconcile })]);
          await again();
          await manager.stop();
          await sees(Gadget, 'g', expected);
        }
      },
    );

    it('are kept by one controller of the kind, whatever their order', async (test) => {
      const { user, start, sees } = await openRig(test, place);
      const stall = (): never => {
        throw new TerminalError('It broke.');
      };
      const { again, wire } = await start([
        defineController(Gadget, { name: 'dns', reconcile() {} }),
        defineController(Gadget, { reconcile: stall }),
      ]);
      await user.create(Gadget, 'g', { spec: {} });
      await sees(Gadget, 'g', ready('False'));
      await again();
      expect(wire.writes).toEqual(['status Gadget g']);
    });

    it('are kept by each of two controllers whose filters share the objects out', async (test) => {
      const { user, start, sees } = await openRig(test, place);
      const classes = ['blue', 'green'];
      await start(
        classes.map((name) =>
          defineController(Gadget, { name, filter: ({ spec }) => spec.text === name, reconcile() {} }),
        ),
      );
      for (const text of classes) await user.create(Gadget, text, { spec: { text } });
      for (const name of classes) await sees(Gadget, name, ready('True'));
    });

    it('are not fought over by two operators: the failure stands', async (test) => {
      const { user, start, sees } = await openRig(test, place);
      const healthy = await start([defineController(Gadget, { name: 'dns', reconcile() {} })]);
      await start([defineController(Gadget, failsOn(''))]);
      await user.create(Gadget, 'g', { spec: {} });
      await eventually(() => expect(JSON.stringify(healthy.logs)).toContain('standardConditions: false'));
      await sees(Gadget, 'g', ready('False'));
      await healthy.idle();
      healthy.wire.sent.length = 0;
      await healthy.again();
      expect(healthy.wire.writes).toEqual([]);
    });
  });
});

it("makes kubectl wait fail once the README's controller has failed", async (test) => {
  const { user, start, sees, namespace } = await openRig(test);
  await user.create(Gadget, 'g', { spec: { text: 'key' } });
  await start([
    defineController(Gadget, {
      owns: [ConfigMap],
      async reconcile({ spec }, ctx) {
        await ctx.apply(ConfigMap, { data: { [spec.text]: '' } });
        ctx.setCondition({ type: 'Ready', status: true, reason: 'Published' });
      },
    }),
  ]);
  const wait = () =>
    kubectl(['wait', '-n', namespace, 'gadgets.engine.test/g', '--for=condition=Ready', '--timeout=0']);
  await wait();
  await user.patch(Gadget, 'g', { spec: { text: 'bad key' } });
  await sees(Gadget, 'g', ready('False', { reason: 'ReconcileFailed' }));
  await expect(wait()).rejects.toThrow();
});

it('gives an exact kind neither the conditions nor the default', async (test) => {
  const Exact = defineResource({
    ...address,
    kind: 'Exact',
    exact: true,
    status: z.object({ phase: z.string().optional() }),
  });
  const { user, start } = await openRig(test, PLACES[0], [Exact]);
  await user.create(Exact, 'e');
  await start([defineController(Exact, { reconcile: (_, ctx) => ctx.setStatus({ phase: 'Up' }) })]);
  expect((await user.get(Exact, 'e'))?.status).toEqual({ phase: 'Up' });
  expect(JSON.stringify(toCrd(Exact))).not.toContain('observedGeneration');
});
