import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import {
  createSupervisor,
  defineController,
  defineSingleton,
  type Context,
  type SingletonContext,
} from 'kubeactor';
import { ConfigMap, Secret, ServiceAccount } from 'kubeactor/kinds';
import { createTestEnv } from 'kubeactor/testing';
import { describe, expect, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { Gadget } from '../support/gadget.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;

const EDITS = 12;
const track = { track: true };
const member = (name: string) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } });
const named = { namespace: 'default', name: 'shared' };

type SharedContext = Pick<SingletonContext, 'get' | 'list' | 'remote' | 'effect'>;

const SHARED_CALLS: Record<string, (ctx: SharedContext) => unknown> = {
  'a tracked get': (ctx) => ctx.get(Secret, named, track),
  'a tracked get of nothing': (ctx) => ctx.get(Secret, { ...named, name: 'absent' }, track),
  'a tracked list': (ctx) => ctx.list(Secret, {}, track),
  'a tracked get from the cache': (ctx) => ctx.get(ConfigMap, { ...named, name: 'absent' }, track),
  'a tracked get in another cluster': async (ctx) =>
    (await ctx.remote('far')).get(ConfigMap, { ...named, name: 'absent' }, track),
  'an effect': (ctx) => ctx.effect('call', () => Promise.resolve()),
};

const CALLS: Record<string, (ctx: Context<Gadget>, text: string) => unknown> = {
  ...SHARED_CALLS,
  'an apply': (ctx, text) => ctx.apply(ConfigMap, { data: { text } }),
  'an apply in another cluster': async (ctx, text) =>
    (await ctx.remote('far')).apply(ConfigMap, { data: { text } }),
  'an install': (ctx, text) => ctx.install([member(`member-${text}`)]),
  'an Event': (ctx, text) => ctx.event({ type: 'Normal', reason: 'Seen', message: text }),
  'a flush': (ctx, text) => {
    ctx.setStatus({ text });
    return ctx.flushStatus();
  },
};

describe.for(['succeeds', 'requeues', 'fails'])('where each reconcile %s', (ending) => {
  /** Remembers weakly what each reconcile was given. */
  function reconciles() {
    const given: WeakRef<object>[][] = [];
    return {
      end(...objects: object[]) {
        given.push(objects.map((each) => new WeakRef(each)));
        if (ending === 'fails') throw new Error('no luck');
        return ending === 'requeues' ? { requeueAfterMs: 3_600_000 } : undefined;
      },
      async expectEarlierOnesGone() {
        expect(given.length).toBeGreaterThanOrEqual(EDITS);
        const earlier = given.slice(0, -1);
        // A WeakRef holds its target until the end of the turn, and V8's compiler may hold one while it works.
        await eventually(() => {
          collectGarbage();
          const kept = earlier.flatMap((refs, index) => (refs.some((ref) => ref.deref()) ? index : []));
          expect(kept).toEqual([]);
        }, 5_000);
      },
    };
  }

  describe.for(['edited', 'deleted'])('a controller whose objects are %s', (fate) => {
    it.for(Object.entries(CALLS))('keeps no earlier reconcile in memory after %s', async ([, call]) => {
      const seen = reconciles();
      const controller = defineController(Gadget, {
        owns: [ConfigMap],
        installs: [ServiceAccount],
        rollout: { maxInProgress: 1 },
        rbac: [{ kind: Secret, verbs: ['get', 'list', 'watch'] }],
        async reconcile(gadget, ctx) {
          await call(ctx, gadget.spec.text);
          return seen.end(gadget, ctx, ctx.signal);
        },
      });
      const env = await createTestEnv({ controllers: [controller], remotes: ['far'] });
      await env.apply(Secret, { metadata: named });

      for (let edit = 0; edit < EDITS; edit++) {
        const name = fate === 'deleted' ? `a${edit}` : 'a';
        await env.apply(Gadget, { metadata: { name }, spec: { text: String(edit) } });
        await env.advance(1);
        if (fate === 'deleted') await env.delete(Gadget, name);
      }
      await env.advance(1);

      await seen.expectEarlierOnesGone();
    });
  });

  it.for(Object.entries(SHARED_CALLS))('a singleton keeps no earlier one after %s', async ([, call]) => {
    const seen = reconciles();
    const singleton = defineSingleton({
      name: 'all',
      watches: [Gadget, ConfigMap],
      rbac: [{ kind: Secret, verbs: ['get', 'list', 'watch'] }],
      async reconcile(ctx) {
        await call(ctx);
        return seen.end(ctx, ctx.signal);
      },
    });
    const env = await createTestEnv({ controllers: [singleton], remotes: ['far'] });
    await env.apply(Secret, { metadata: named });

    for (let edit = 0; edit < EDITS; edit++) {
      await env.apply(Gadget, { metadata: { name: 'a' }, spec: { text: String(edit) } });
      await env.advance(1);
    }

    await seen.expectEarlierOnesGone();
  });

  it.for(['enqueued again', 'removed'])(
    'a supervisor keeps no earlier one of keys that are %s',
    async (fate) => {
      const seen = reconciles();
      const supervisor = createSupervisor<object>({
        name: 'jobs',
        sync: (_key, { value = {}, signal }) => seen.end(value, signal),
      });
      const env = await createTestEnv({ setup: (manager) => manager.add(supervisor) });

      for (let edit = 0; edit < EDITS; edit++) {
        const key = fate === 'removed' ? `a${edit}` : 'a';
        supervisor.enqueue(key, { edit });
        await env.advance(1);
        if (fate === 'removed') supervisor.remove(key);
      }
      await env.advance(1);

      await seen.expectEarlierOnesGone();
    },
  );
});
