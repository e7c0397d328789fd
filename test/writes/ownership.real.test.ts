import { isConflict } from '@kubeactor/core';
import { ConfigMap, Namespace } from 'kubeactor/kinds';
import { describe, expect, it } from 'vitest';
import { Gadget } from '../support/gadget.ts';
import { openStage } from './stage.ts';

const owns = [ConfigMap];

describe.concurrent('a child', () => {
  it("is applied with a controller reference, under the controller's name", async (test) => {
    const { pass } = await (await openStage(test)).start({ owns });
    const [child, { metadata }] = await pass(
      async (ctx, gadget) => [await ctx.apply(ConfigMap, { data: { a: 'b' } }), gadget] as const,
    );

    expect(child.metadata).toMatchObject({
      name: 'g',
      ownerReferences: [
        { apiVersion: 'engine.test/v1', kind: 'Gadget', name: 'g', uid: metadata.uid, controller: true },
      ],
      managedFields: [{ manager: 'gadget', operation: 'Apply' }],
    });
  });

  it('is refused before any request when another controls it, when it is not adopted, or across namespaces', async (test) => {
    const { start, user } = await openStage(test);
    await user.create(Gadget, 'rival', { spec: {} });
    await user.create(ConfigMap, 'orphan');
    const { pass, wire } = await start({ owns });
    await pass((ctx) => ctx.apply(ConfigMap, {}), 'rival');
    wire.sent.length = 0;

    await expect(
      pass((ctx) => ctx.apply(ConfigMap, { metadata: { name: 'rival' } }, { adopt: true })),
    ).rejects.toThrow('is controlled by Gadget rival');
    await expect(pass((ctx) => ctx.apply(ConfigMap, { metadata: { name: 'orphan' } }))).rejects.toThrow(
      '{ adopt: true }',
    );
    await expect(
      pass((ctx) => ctx.create(ConfigMap, { metadata: { namespace: 'default' } })),
    ).rejects.toThrow('across namespaces');
    await expect(pass((ctx) => ctx.apply(Namespace, {}, { owned: true }))).rejects.toThrow(
      'is cluster-scoped',
    );
    expect(wire.sent).toEqual([]);

    const adopted = await pass((ctx) =>
      ctx.apply(ConfigMap, { metadata: { name: 'orphan' } }, { adopt: true }),
    );
    expect(adopted.metadata.ownerReferences).toMatchObject([{ name: 'g' }]);
  });

  it('is not applied once its owner is known to be gone', async (test) => {
    const { start, user } = await openStage(test);
    const { pass, wire } = await start({ owns });
    wire.hold({ verb: 'watch', kind: 'Gadget' });

    const applying = pass(async (ctx) => {
      await ctx.delete(Gadget, { name: 'g' });
      await ctx.apply(ConfigMap, {});
    });
    await expect(applying).rejects.toThrow('its object was deleted');
    expect(await user.list(ConfigMap)).toEqual([]);
  });
});

describe.concurrent('an object that is not owned', () => {
  it('can be shared by keys, however long their names', async (test) => {
    const { start, user } = await openStage(test);
    const names = ['g', `${'long'.repeat(40)}-1`, `${'long'.repeat(40)}-2`];
    for (const name of names.slice(1)) await user.create(Gadget, name, { spec: {} });
    const { pass } = await start();
    for (const name of names)
      await pass(
        (ctx) => ctx.apply(ConfigMap, { metadata: { name: 'shared' }, data: { [name]: 'here' } }),
        name,
      );
    const shared = await pass((ctx) => ctx.apply(ConfigMap, { metadata: { name: 'shared' } }));

    expect(Object.keys(shared.data ?? {})).toEqual(names.slice(1));
    expect(shared.metadata.ownerReferences).toBeUndefined();
  });

  it('keeps a field of another manager when force is off', async (test) => {
    const { start, user } = await openStage(test);
    await user.create(ConfigMap, 'g', { data: { a: 'theirs' } });
    const { pass } = await start();
    await expect(
      pass((ctx) => ctx.apply(ConfigMap, { data: { a: 'ours' } }, { force: false })),
    ).rejects.toSatisfy(isConflict);
  });
});

describe.concurrent('a later object of the same name', () => {
  it('gets no write from a pass over the earlier one', async (test) => {
    const { start, user } = await openStage(test);
    const { pass, wire } = await start();
    wire.hold({ verb: 'watch', kind: 'Gadget' });
    await user.delete(Gadget, 'g');
    const successor = await user.create(Gadget, 'g', { spec: {} });

    const labelled = { metadata: { labels: { a: 'b' } } };
    const outcomes = await pass(async (ctx) => {
      ctx.setStatus({ text: 'stale' });
      const writes = [
        ctx.patch(Gadget, { name: 'g' }, labelled),
        ctx.apply(Gadget, labelled),
        ctx.delete(Gadget, { name: 'g' }),
      ];
      return Promise.allSettled(writes);
    });
    expect(outcomes).toMatchObject([{ status: 'rejected' }, { status: 'rejected' }, { value: false }]);
    expect(await user.get(Gadget, 'g')).toEqual(successor);
  });
});

it.concurrent('refuses a write from a pass that has ended', async (test) => {
  const { pass } = await (await openStage(test)).start();
  const ended = await pass((ctx) => ctx);
  await expect(ended.apply(ConfigMap, {})).rejects.toThrow('Await every call on ctx');
});
