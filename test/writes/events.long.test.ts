import { ApiError, defineController } from '@kubeactor/core';
import { Event } from 'kubeactor/kinds';
import { describe, expect, it } from 'vitest';
import { Gadget } from '../support/gadget.ts';
import { createWorld } from '../support/world.ts';

async function begin() {
  const world = createWorld([Gadget]);
  const gadget = await world.user.create(Gadget, 'g', { spec: {} });
  const controller = defineController(Gadget, {
    reconcile({ spec }, ctx) {
      if (spec.text) ctx.event({ type: 'Normal', reason: 'Said', message: spec.text });
    },
  });
  const process = await world.start({ controllers: [controller] });
  const record = async (reason: string, message: string) => {
    process.manager.client.event(gadget, { type: 'Normal', reason, message });
    await world.advance();
  };
  return { ...world, ...process, gadget, record };
}

describe('Events', () => {
  it('that repeat are counted on one object, which is made again if it has expired', async () => {
    const { record, user } = await begin();
    for (let times = 0; times < 3; times++) await record('Synced', 'same');
    const [event] = await user.events();
    expect(await user.events()).toMatchObject([
      { count: 3, reason: 'Synced', involvedObject: { kind: 'Gadget', name: 'g' } },
    ]);

    await user.delete(Event, event?.metadata.name ?? '');
    await record('Synced', 'same');
    expect(await user.events()).toMatchObject([{ count: 4 }]);
  });

  it('are limited for each object and reason to 25, and then one every 5 minutes', async () => {
    const { record, user, advance } = await begin();
    for (let index = 0; index < 40; index++) await record('Noisy', `number ${index}`);
    await record('Other', 'has a limit of its own');
    expect(await user.events()).toHaveLength(26);

    await advance(299_999);
    await record('Noisy', 'too soon');
    await advance(1);
    for (const message of ['in time', 'one too many']) await record('Noisy', message);
    expect((await user.events()).filter(({ message }) => !/number|limit/.test(message ?? ''))).toMatchObject([
      { message: 'in time' },
    ]);
  });

  it('are written at 50 a second after the first 10,000, however many objects have them, and all at a stop', async () => {
    const { gadget, manager, wire, advance, logs } = await begin();
    wire.intercept({ kind: 'Event' }, () => Promise.resolve({}));
    for (let index = 0; index < 70_000; index++) {
      const object = { ...gadget, metadata: { ...gadget.metadata, uid: `uid-${index}` } };
      manager.client.event(object, { type: 'Normal', reason: 'Seen', message: 'once' });
    }
    await advance(10_000);
    expect(wire.find({ kind: 'Event' })).toHaveLength(10_500);
    expect(logs.filter(({ level }) => level === 'warn')).toHaveLength(1);

    await manager.stop();
    expect(wire.find({ kind: 'Event' }).length).toBeGreaterThanOrEqual(50_000);
  });

  it.for(['hangs', 'fails'])('neither hold up nor fail a pass when the write %s', async (fault) => {
    const { user, advance, wire, passes } = await begin();
    if (fault === 'hangs') wire.hold({ kind: 'Event' });
    else
      wire.intercept({ kind: 'Event' }, (_send, request) =>
        Promise.reject(new ApiError(request, { code: 403 })),
      );
    await user.patch(Gadget, 'g', { spec: { text: 'hello' } });
    await advance();

    expect(wire.find({ kind: 'Event' })).toHaveLength(1);
    expect(passes.map(({ outcome }) => outcome)).toEqual(['success', 'success']);
  });
});
