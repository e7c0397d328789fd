import { defineController, defineResource, watch, type ObjectOf, type Ref } from '@kubeactor/core';
import { ConfigMap } from 'kubeactor/kinds';
import { Subject } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { Fleet, Gadget } from '../support/gadget.ts';
import { createWorld } from '../support/world.ts';

const woken = (passes: { key: string; cause: string }[]) =>
  passes.splice(0).map(({ key, cause }) => `${key}: ${cause}`);

describe('a change to a child', () => {
  it('wakes its controlling owner, of either scope, and no other owner', async () => {
    const { start, user, advance } = createWorld([Gadget, Fleet]);
    const [gadget, bystander] = [
      await user.create(Gadget, 'g', { spec: {} }),
      await user.create(Gadget, 'other', { spec: {} }),
    ];
    const fleet = await user.create(Fleet, 'f', { spec: {} });
    const options = { owns: [ConfigMap], reconcile() {} };
    const { passes } = await start({
      controllers: [defineController(Gadget, options), defineController(Fleet, options)],
    });
    const by = (
      { apiVersion, kind, metadata: { name, uid } }: typeof gadget | typeof fleet,
      controller: boolean,
    ) => ({ apiVersion, kind, name, uid, controller });
    passes.length = 0;

    await user.create(ConfigMap, 'a', {
      metadata: { ownerReferences: [by(bystander, false), by(gadget, true)] },
    });
    await user.create(ConfigMap, 'b', { metadata: { ownerReferences: [by(fleet, true)] } });
    await advance();
    expect(woken(passes)).toEqual(['default/g: ConfigMap default/a added', 'f: ConfigMap default/b added']);

    await user.patch(ConfigMap, 'a', { metadata: { ownerReferences: [by(bystander, true)] } });
    await advance();
    expect(woken(passes)).toEqual([
      'default/g: ConfigMap default/a changed',
      'default/other: ConfigMap default/a changed',
    ]);
  });
});

describe('a watch with a mapper', () => {
  it('wakes the old targets and the new when the mapping changes', async () => {
    const { start, user, advance } = createWorld([Gadget]);
    for (const name of ['old', 'new', 'neither']) await user.create(Gadget, name, { spec: {} });
    await user.create(ConfigMap, 'c', { data: { for: 'old' } });
    const watches = [watch(ConfigMap, ({ data }) => ({ name: data?.for ?? '' }))];
    const { passes } = await start({ controllers: [defineController(Gadget, { watches, reconcile() {} })] });
    passes.length = 0;

    await user.patch(ConfigMap, 'c', { data: { for: 'new' } });
    await advance();
    expect(passes.map(({ key }) => key)).toEqual(['default/old', 'default/new']);
  });

  it('reads the cache, and may answer with the objects that it read', async () => {
    const { start, user, advance } = createWorld([Gadget]);
    for (const uses of ['c', 'd']) await user.create(Gadget, `uses-${uses}`, { spec: { uses } });
    const watches = [
      watch(ConfigMap, ({ metadata }, { list }) =>
        list(Gadget).filter(({ spec }) => spec.uses === metadata.name),
      ),
    ];
    const { passes } = await start({ controllers: [defineController(Gadget, { watches, reconcile() {} })] });
    passes.length = 0;

    await user.create(ConfigMap, 'c');
    await advance();
    expect(woken(passes)).toEqual(['default/uses-c: ConfigMap default/c added']);
  });

  it('takes refs from outside the cluster, and ignores those that name nothing', async () => {
    const { start, user, advance } = createWorld([Gadget]);
    await user.create(Gadget, 'g', { spec: {} });
    const refs = new Subject<Ref>();
    const { passes, manager } = await start({
      controllers: [defineController(Gadget, { watches: [watch(refs)], reconcile() {} })],
    });
    passes.length = 0;

    for (const name of ['missing', 'g']) refs.next({ namespace: 'default', name });
    await advance();
    expect(woken(passes)).toEqual(['default/g: source']);
    await manager.stop();
    expect(refs.observed).toBe(false);
  });
});

describe('an object that fails its schema', () => {
  it('gets an Event that names the field and no reconcile, and is still finalized', async () => {
    const Lax = defineResource({
      group: 'engine.test',
      version: 'v1',
      kind: 'Gadget',
      spec: z.object({ size: z.string() }),
    });
    const { start, user, advance } = createWorld([Lax]);
    await user.create(Lax, 'bad', {
      metadata: { finalizers: ['kubeactor.dev/gadget'] },
      spec: { size: 'large' },
    });
    const calls: string[] = [];
    const controller = defineController(Gadget, {
      reconcile: () => void calls.push('reconcile'),
      finalize: () => void calls.push('finalize'),
    });
    await start({ controllers: [controller] });
    await advance(60_000);
    expect(await user.events()).toMatchObject([
      { type: 'Warning', reason: 'InvalidSpec', count: 1, message: expect.stringContaining('spec.size') },
    ]);

    await user.delete(Lax, 'bad');
    await advance();
    expect(calls).toEqual(['finalize']);
    expect(await user.list(Lax)).toEqual([]);
  });
});

it("gives a spec as its schema's output wherever user code meets it", async () => {
  const Route = defineResource({
    group: 'engine.test',
    version: 'v1',
    kind: 'Route',
    spec: z.object({ hosts: z.string().transform((text) => text.split(',')) }),
  });
  const { start, user, advance } = createWorld([Route]);
  const seen = new Map<string, unknown>();
  const note = (where: string, route: ObjectOf<typeof Route> | undefined) =>
    void seen.set(where, route?.spec.hosts);
  const controller = defineController(Route, {
    filter: (route) => note('filter', route) ?? true,
    watches: [
      watch(Route, (route, { list }) => note('mapper', route) ?? note("mapper's list", list(Route)[0])),
    ],
    async reconcile(route, ctx) {
      note('reconcile', route);
      note('get', await ctx.get(Route, route.metadata));
      note('list', (await ctx.list(Route))[0]);
      note('patch', await ctx.patch(Route, { name: 'r' }, { metadata: { labels: { a: 'b' } } }));
    },
  });
  const { manager } = await start({ controllers: [controller] });
  await user.create(Route, 'r', { spec: { hosts: 'a,b' as never } });
  await advance();
  note('informer', manager.informer(Route).list()[0]);

  expect([...seen.values()]).toEqual(Array(8).fill(['a', 'b']));
});
