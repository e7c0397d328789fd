import { inspect } from 'node:util';
import { defineController, defineResource, type ControllerOptions, type ObjectOf } from '@kubeactor/core';
import { ConfigMap, Secret } from 'kubeactor/kinds';
import { describe, expect, it, type TestContext } from 'vitest';
import { z } from 'zod';
import { openRig, PLACES, ready } from './rig.ts';

const Job = defineResource({
  group: 'defaults.test',
  version: 'v1',
  kind: 'Chore',
  spec: z.object({}),
  status: z.object({
    step: z.int().optional(),
    at: z.union([z.string(), z.int()]).optional(),
    phase: z.string().optional(),
    mode: z.string().default('auto'),
  }),
});
type Job = ObjectOf<typeof Job>;
type Reconcile = Extract<ControllerOptions<Job>['reconcile'], (...args: never[]) => unknown>;

describe.concurrent.for(PLACES)('%s', (place) => {
  async function run(test: TestContext, reconcile: Reconcile, options: Partial<ControllerOptions<Job>> = {}) {
    const rig = await openRig(test, place, [Job]);
    await rig.user.create(Job, 'j', { spec: {} });
    const operator = await rig.start([defineController(Job, { ...options, reconcile })]);
    const causes = () => operator.passes.map(({ cause }) => cause.replace(`${rig.namespace}/`, ''));
    return { ...rig, ...operator, causes };
  }

  describe('a pass that changes something it had read runs again', () => {
    it('for its status, and is Ready only after the last step', async (test) => {
      const readyAt: unknown[] = [];
      const { sees, causes } = await run(test, ({ status }, ctx) => {
        readyAt.push(status?.conditions?.find(({ type }) => type === 'Ready')?.status);
        if ((status?.step ?? 0) < 3) ctx.setStatus({ step: (status?.step ?? 0) + 1 });
      });
      await sees(Job, 'j', { status: { step: 3, ...ready('True').status } });
      expect(readyAt).toEqual([undefined, 'Unknown', 'Unknown', 'Unknown']);
      expect(causes().slice(2)).toEqual(Array(2).fill('own write to status.step'));
    });

    const STEPS: [string, Reconcile][] = [
      [
        'its status, read again as Go reconcilers do',
        async ({ metadata }, ctx) => {
          const { status } = (await ctx.get(Job, { name: metadata.name }))!;
          ctx.setStatus(status?.step ? { phase: 'Done' } : { step: 1 });
        },
      ],
      [
        'a status that it flushed',
        async ({ status }, ctx) => {
          ctx.setStatus(status?.step ? { phase: 'Done' } : { step: 1 });
          await ctx.flushStatus();
        },
      ],
      [
        'a condition',
        ({ status }, ctx) =>
          status?.conditions?.some(({ type }) => type === 'Begun')
            ? ctx.setStatus({ phase: 'Done' })
            : ctx.setCondition({ type: 'Begun', status: true, reason: 'Now' }),
      ],
      [
        'its annotations',
        async ({ metadata: { name, annotations } }, ctx) => {
          if (annotations?.id) ctx.setStatus({ phase: 'Done' });
          else await ctx.patch(Job, { name }, { metadata: { annotations: { id: '1' } } });
        },
      ],
      [
        'a child that it looked for',
        async (_, ctx) => {
          if (await ctx.get(ConfigMap, { name: 'c' })) ctx.setStatus({ phase: 'Done' });
          else await ctx.create(ConfigMap, { metadata: { name: 'c' } });
        },
      ],
      [
        'its children, one at a time',
        async (_, ctx) => {
          if ((await ctx.owned(ConfigMap)).length === 3) ctx.setStatus({ phase: 'Done' });
          else await ctx.create(ConfigMap, { metadata: { generateName: 'c-' } });
        },
      ],
      [
        'a list of a kind that nothing watches, down to a deleteAll',
        async ({ metadata: { namespace }, status }, ctx) => {
          const [found] = await ctx.list(Secret, { namespace });
          if (found?.metadata.labels) await ctx.deleteAll(Secret, { namespace });
          else if (found) await ctx.patch(Secret, found.metadata, { metadata: { labels: { a: 'b' } } });
          else if (status?.step) ctx.setStatus({ phase: 'Done' });
          else await ctx.create(Secret, {}).then(() => ctx.setStatus({ step: 1 }));
        },
      ],
    ];
    it.for(STEPS)('for %s', async ([, reconcile], test) => {
      const { user } = await run(test, reconcile, { owns: [ConfigMap] });
      expect(await user.get(Job, 'j')).toMatchObject({ status: { phase: 'Done', ...ready('True').status } });
    });

    it('in finalize too, which holds the object until its last step', async (test) => {
      const steps: unknown[] = [];
      const { user, sees } = await run(test, () => undefined, {
        finalize({ status }, ctx) {
          steps.push(status?.step);
          if (!status?.step) ctx.setStatus({ step: 1 });
        },
      });
      await user.delete(Job, 'j');
      await sees(Job, 'j', undefined);
      expect(steps).toEqual([undefined, 1]);
    });
  });

  describe('a pass does not run again', () => {
    it("when it only applies a child and sets a status: the README's takes one pass and two writes", async (test) => {
      const { causes, wire } = await run(
        test,
        async (job, ctx) => {
          await ctx.apply(ConfigMap, { data: { name: job.metadata.name } });
          ctx.setStatus({ step: 1 });
          ctx.setCondition({ type: 'Ready', status: true, reason: 'Published' });
        },
        { owns: [ConfigMap] },
      );
      expect([causes(), wire.writes]).toEqual([['start'], ['apply ConfigMap j', 'status Chore j']]);
    });

    let ticks = 0;
    const later = () => new Date(Date.now() + ++ticks * 1_000);
    const count = (status: { step?: number | undefined }) => (status.step = (status.step ?? 0) + 1);
    const RESTING: [string, Reconcile][] = [
      [
        'a local time',
        ({ status }, ctx) => ctx.setStatus({ ...status, at: later().toLocaleString('en-US') }),
      ],
      [
        'a number of milliseconds in a text',
        ({ status }, ctx) => ctx.setStatus({ ...status, at: `At ${later().getTime()}` }),
      ],
      [
        'a count beside a list that has its own object in it',
        async (_, ctx) => {
          await ctx.list(Job);
          ctx.setStatus(count);
          await ctx.flushStatus();
        },
      ],
      [
        'a count in an object that it only logs',
        (job, ctx) => {
          ctx.log.debug('Reconciling', { job });
          ctx.setStatus(count);
        },
      ],
      [
        "a condition's message",
        ({ status }, ctx) => {
          const message = `${status?.conditions?.length} conditions, after ${++ticks} ms`;
          ctx.setCondition({ type: 'Probed', status: true, reason: 'Answered', message });
        },
      ],
      [
        'a time that replaces a time',
        ({ status }, ctx) => ctx.setStatus({ ...status, at: later().toISOString() }),
      ],
      [
        'a time inside a text',
        ({ status }, ctx) => ctx.setStatus({ ...status, at: `Synced ${later().toUTCString()}.` }),
      ],
      ['a time as a number', ({ status }, ctx) => ctx.setStatus({ ...status, at: later().getTime() })],
      [
        'a field that it did not read',
        ({ status }, ctx) => ctx.setStatus({ phase: status?.phase ?? 'Up', step: ++ticks }),
      ],
      [
        'a count that a mutator keeps',
        (_, ctx) => ctx.setStatus((status) => (status.step = (status.step ?? 0) + 1)),
      ],
      [
        'a removal that a default undoes',
        ({ status }, ctx) => (status?.mode === 'auto' ? ctx.setStatus({ mode: undefined }) : undefined),
      ],
      [
        'a phase that it changes and changes back',
        async ({ status }, ctx) => {
          ctx.setStatus({ phase: `Leaving ${status?.phase}` });
          await ctx.flushStatus();
          ctx.setStatus({ phase: 'Done' });
        },
      ],
      [
        'an object that it reads only after the write',
        async (_, ctx) => {
          await ctx.apply(ConfigMap, { data: { tick: `${++ticks}` } });
          await ctx.get(ConfigMap, { name: 'j' });
        },
      ],
      [
        'an object that its list would not find',
        async ({ metadata: { namespace } }, ctx) => {
          await ctx.list(ConfigMap, { namespace, labelSelector: 'app=other' });
          await ctx.create(ConfigMap, { metadata: { generateName: 'run-' } });
        },
      ],
    ];
    it.for(RESTING)('for %s', async ([, reconcile], test) => {
      const { causes, passes, again, user } = await run(test, reconcile);
      passes.length = 0;
      await again();
      expect(causes()).toEqual(['resync']);
      expect(await user.get(Job, 'j')).toMatchObject(ready('True'));
    });
  });

  it('gives the pass an object that can be cloned, printed, compared and changed like any other', async (test) => {
    const { again, passes } = await run(test, (job, ctx) => {
      const plain = JSON.parse(JSON.stringify(job)) as Job;
      expect(structuredClone(job)).toStrictEqual(plain);
      expect(inspect(job, { depth: 9 })).toBe(inspect(plain, { depth: 9 }));
      job.metadata.labels = { a: 'b' };
      expect({ ...job.metadata }.labels).toEqual({ a: 'b' });
      ctx.setStatus({ step: 1 });
    });
    await again();
    expect(passes.flatMap(({ error }) => error ?? [])).toEqual([]);
  });
});
