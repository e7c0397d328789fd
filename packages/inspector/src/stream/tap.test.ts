import type { ActorPlace } from '@kubeactor/core';
import { expect, it, vi } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { LiveActors } from './live-actors.ts';
import { Tap, type Narrowing } from './tap.ts';

const lamp = createMachine({
  id: 'lamp',
  initial: 'off',
  states: { off: { on: { FLIP: 'on' } }, on: { on: { FLIP: 'off' } } },
});

function setUp(narrowing: Narrowing = {}) {
  const actors = new LiveActors();
  const lines: string[] = [];
  const tap = new Tap(actors, narrowing, (sighting) => {
    const { name, parent } = sighting.actor;
    if (sighting.kind === 'actor') lines.push(`${name} appears${parent ? ` under ${parent.name}` : ''}`);
    else if (sighting.kind === 'event') lines.push(`${name} gets ${sighting.type}`);
    else lines.push(`${name} is ${sighting.snapshot.status} ${JSON.stringify(sighting.snapshot.value)}`);
  });
  const add = (key?: string, controller = 'c') => {
    const place: ActorPlace = key ? { role: 'syncer', controller, key } : { role: 'supervisor', controller };
    const actor = createActor(lamp);
    const inspect = vi.spyOn(actor.system, 'inspect');
    actors.add(actor, place);
    return Object.assign(actor.start(), { isListenedTo: () => inspect.mock.calls.length > 0 });
  };
  return { tap, actors, add, drain: () => lines.splice(0) };
}

it('skips transitions once its credit is spent, and then brings the present state', () => {
  const { tap, add, drain } = setUp();
  const actor = add('a');
  tap.grant(3);
  for (let flips = 0; flips < 100; flips++) actor.send({ type: 'FLIP' });
  expect(drain()).toEqual(['lamp a appears', 'lamp a gets FLIP', 'lamp a is active "on"']);

  tap.grant(3);
  actor.send({ type: 'FLIP' });
  expect(drain()).toEqual(['lamp a is active "off"', 'lamp a gets FLIP', 'lamp a is active "on"']);
});

it('reports the end of an actor that was behind, and nothing of one that came and went unseen', async () => {
  const { tap, add, drain } = setUp();
  const seen = add('seen');
  tap.grant(1);
  seen.stop();
  add('unseen').stop();
  await Promise.resolve();
  tap.grant(10);

  expect(drain()).toEqual(['lamp seen appears', 'lamp seen is stopped "off"']);
});

it("for one key, listens to no other, and passes on only its supervisor's changes of state", () => {
  const { tap, add, drain } = setUp({ controller: 'c', key: 'a' });
  const [supervisor, , ...others] = [add(), add('a'), add('b'), add('a', 'other')];
  tap.grant(Infinity);
  supervisor.send({ type: 'NOISE' });
  supervisor.send({ type: 'FLIP' });

  expect(drain()).toEqual(['lamp c appears', 'lamp a appears under lamp c', 'lamp c is active "on"']);
  expect(others.map((actor) => actor.isListenedTo())).toEqual([false, false]);
});

it('lets an actor move to another key only until it has been shown, and shows it under its new one', () => {
  const { tap, actors, add, drain } = setUp({ controller: 'c', key: 'b' });
  const [arriving, leaving] = [add('a'), add('b')];
  const move = (actor: typeof arriving, key: string) =>
    actors.move(actor, { role: 'syncer', controller: 'c', key });
  expect([move(leaving, 'z'), move(arriving, 'b')]).toEqual([true, true]);
  tap.grant(Infinity);

  expect(drain()).toEqual(['lamp b appears']);
  expect([arriving, leaving].map((actor) => actor.isListenedTo())).toEqual([true, false]);
  expect(move(arriving, 'y')).toBe(false);
});

it('hears nothing once it is closed', () => {
  const { tap, add, drain } = setUp();
  const actor = add('a');
  tap.grant(Infinity);
  tap.close();
  actor.send({ type: 'FLIP' });

  expect(add('b').isListenedTo()).toBe(false);
  expect(drain()).toEqual(['lamp a appears']);
});
