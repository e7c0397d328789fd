import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { defineController, type Context } from 'kubeactor';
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

const CALLS: Record<string, (ctx: Context<Gadget>, text: string) => unknown> = {
  'a tracked get': (ctx) => ctx.get(Secret, { name: 'shared' }, track),
  'a tracked get of nothing': (ctx) => ctx.get(Secret, { name: 'absent' }, track),
  'a tracked list': (ctx) => ctx.list(Secret, {}, track),
  'a tracked get from the cache': (ctx) => ctx.get(ConfigMap, { name: 'absent' }, track),
  'a tracked get in another cluster': async (ctx) =>
    (await ctx.remote('far')).get(ConfigMap, { name: 'absent' }, track),
  'an apply': (ctx, text) => ctx.apply(ConfigMap, { data: { text } }),
  'an apply in another cluster': async (ctx, text) =>
    (await ctx.remote('far')).apply(ConfigMap, { data: { text } }),
  'an install': (ctx, text) => ctx.install([member(`member-${text}`)]),
  'an Event': (ctx, text) => ctx.event({ type: 'Normal', reason: 'Seen', message: text }),
  'an effect': (ctx) => ctx.effect('call', () => Promise.resolve()),
  'a flush': (ctx, text) => {
    ctx.setStatus({ text });
    return ctx.flushStatus();
  },
};

describe.for(['succeeds', 'requeues', 'fails'])('a key whose reconcile %s', (ending) => {
  it.for(Object.entries(CALLS))('keeps no earlier reconcile in memory after %s', async ([, call]) => {
    const given: WeakRef<object>[][] = [];
    const controller = defineController(Gadget, {
      owns: [ConfigMap],
      installs: [ServiceAccount],
      rollout: { maxInProgress: 1 },
      rbac: [{ kind: Secret, verbs: ['get', 'list', 'watch'] }],
      async reconcile(gadget, ctx) {
        await call(ctx, gadget.spec.text);
        given.push([gadget, ctx, ctx.signal].map((each) => new WeakRef(each)));
        if (ending === 'fails') throw new Error('no luck');
        return ending === 'requeues' ? { requeueAfterMs: 3_600_000 } : undefined;
      },
    });
    const env = await createTestEnv({ controllers: [controller], remotes: ['far'] });
    await env.apply(Secret, { metadata: { name: 'shared' } });

    for (let edit = 0; edit < EDITS; edit++) {
      await env.apply(Gadget, { metadata: { name: 'a' }, spec: { text: String(edit) } });
      await env.advance(1);
    }

    expect(given.length).toBeGreaterThanOrEqual(EDITS);
    const earlier = given.slice(0, -1);
    // A WeakRef holds its target until the end of the turn, and V8's compiler may hold one while it works.
    await eventually(() => {
      collectGarbage();
      expect(earlier.flatMap((refs, index) => (refs.some((ref) => ref.deref()) ? index : []))).toEqual([]);
    }, 5_000);
  });
});
