import { once } from 'node:events';
import { silentLogger } from '@kubeactor/core';
import { createInspector, createWebSocketReceiver, type StatelyInspectionEvent } from '@statelyai/inspect';
import { defineController } from 'kubeactor';
import { expect, it, vi } from 'vitest';
import { createMachine, fromPromise, setup, type InspectionEvent } from 'xstate';
import { eventually } from '../support/eventually.ts';
import { Gadget } from '../support/gadget.ts';
import { announced, inspected, inspectedWith, namesIn, viewer } from './scene.ts';

const rollout = setup({ actors: { check: fromPromise(async () => undefined) } }).createMachine({
  id: 'rollout',
  initial: 'checking',
  states: { checking: { invoke: { src: 'check', onDone: 'shipped' } }, shipped: { type: 'final' } },
});
const controllers = [defineController(Gadget, { name: 'gadgets', reconcile: rollout })];
const GADGET = { metadata: { namespace: 'default', name: 'one' }, spec: {} };

/** Each actor, with its parent. */
const TREE = {
  'supervisor gadgets': undefined,
  'syncer default/one': 'supervisor gadgets',
  'rollout default/one': 'supervisor gadgets',
  check: 'rollout default/one',
  'status default/one': 'supervisor gadgets',
  'syncer bad': 'supervisor jobs',
  retry: 'syncer bad',
  coordinator: undefined,
};

function expectWholeTree(messages: readonly StatelyInspectionEvent[]): void {
  const actors = announced(messages);
  const nameOf = (id: string | undefined) => actors.find(({ sessionId }) => sessionId === id)?.name;
  expect(Object.fromEntries(actors.map(({ name, parentId }) => [name, nameOf(parentId)]))).toMatchObject(
    TREE,
  );
  const states = messages.flatMap((message) =>
    message.type === '@xstate.snapshot' ? [{ name: nameOf(message.sessionId), ...message.snapshot }] : [],
  );
  expect(states).toContainEqual(
    expect.objectContaining({ name: 'rollout default/one', status: 'done', value: 'shipped' }),
  );
  expect(states).toContainEqual(expect.objectContaining({ name: 'retry', value: { running: 'waiting' } }));
  for (const { definition = '', snapshot } of actors) {
    const machine = createMachine(JSON.parse(definition) as object);
    if (snapshot.value) machine.resolveState({ value: snapshot.value, context: {} });
  }
}

it("Stately's receiver gets every actor under its supervisor, with a definition that builds", async () => {
  const { manager, jobs, url } = await inspected({ controllers, leaderElect: true });
  const messages: StatelyInspectionEvent[] = [];
  createWebSocketReceiver({ server: `${url.replace('http', 'ws')}/events` }).subscribe((message) =>
    messages.push(message),
  );
  await eventually(() => expect(namesIn(messages)).toContain('supervisor jobs'));

  await eventually(() => manager.client.create(Gadget, GADGET));
  jobs.enqueue('bad');

  await eventually(() => expectWholeTree(messages));
  const known = new Set<string>();
  for (const { type, sessionId } of messages) {
    if (type === '@xstate.actor') known.add(sessionId);
    else expect(known).toContain(sessionId);
  }
});

it('an inspector from @statelyai/inspect sees the same, with no port open', async () => {
  const messages: StatelyInspectionEvent[] = [];
  const inspect = createInspector({ send: (message) => messages.push(message) });
  const { manager, jobs } = await inspected({
    controllers,
    leaderElect: true,
    inspect,
    inspectorBindAddress: '0',
  });

  await eventually(() => manager.client.create(Gadget, GADGET));
  jobs.enqueue('bad');

  await eventually(() => expectWholeTree(messages));
  expect(manager.inspectorUrl).toBeUndefined();
});

it("an observer gets XState's events, and what it throws is logged once and harms no key", async () => {
  const types: string[] = [];
  const inspect = (event: InspectionEvent): never => {
    if (event.type === '@xstate.event') types.push(event.event.type);
    throw new Error('The observer broke.');
  };
  const error = vi.fn();
  const { jobs } = await inspected({ inspect, logger: { ...silentLogger, error } });
  jobs.enqueue('good');

  await eventually(() => expect(jobs.snapshot().keys.good?.state).toBe('running.idle'));
  expect(types).toEqual(expect.arrayContaining(['ENQUEUE', 'WORKER_READY', 'SUCCEEDED']));
  expect(error.mock.calls).toEqual([
    [expect.stringContaining('observer threw'), { error: 'The observer broke.' }],
  ]);
});

it('a late viewer first gets the actors that are alive, narrowed as it asks', async () => {
  const { jobs, url } = await inspected({ controllers });
  for (const key of ['good', 'gone', 'bad']) jobs.enqueue(key);
  await eventually(() => expect(jobs.snapshot().keys.bad?.retry).toBeDefined());
  jobs.remove('gone');

  const byController = await viewer(`${url}/events?controller=jobs`);
  const byKey = await viewer(`${url}/events?controller=jobs&key=bad`);
  jobs.enqueue('later');
  jobs.remove('bad');

  await eventually(() =>
    expect(namesIn(byController.messages)).toEqual([
      'supervisor jobs',
      'syncer good',
      'syncer bad',
      'retry',
      'syncer later',
    ]),
  );
  await eventually(() => expect(byKey.messages.at(-1)).toMatchObject({ snapshot: { status: 'stopped' } }));
  expect(announced(byKey.messages)).toMatchObject([
    { name: 'supervisor jobs' },
    { name: 'syncer bad', snapshot: { value: { running: 'backingOff' } } },
    { name: 'retry', snapshot: { context: { count: 1 } } },
  ]);
});

it('a viewer that stops reading is dropped, and the others carry on', async () => {
  const warn = vi.fn();
  const { jobs, url } = await inspectedWith(
    { limits: { maxBufferedBytes: 2 ** 20 } },
    { ...silentLogger, warn },
  );
  const [stalled, attentive] = [await viewer(`${url}/events`), await viewer(`${url}/events?key=last`)];
  stalled.socket.pause();

  // Long names soon fill the kernel's buffers.
  for (let n = 0; n < 100; n++) jobs.enqueue(String(n).padEnd(100_000, '.'));
  await eventually(() => expect(warn).toHaveBeenCalledWith(expect.stringContaining('Dropped a viewer')));
  stalled.socket.resume();
  await once(stalled.socket, 'close');

  jobs.enqueue('last');
  await eventually(() => expect(namesIn(attentive.messages)).toContain('syncer last'));
});

it('refuses a viewer beyond its limit', async () => {
  const { url } = await inspectedWith({ limits: { maxViewers: 1 } });
  await viewer(`${url}/events`);

  await expect(viewer(`${url}/events`)).rejects.toThrow('503');
});

it('a stop closes the viewers and the port', async () => {
  const { manager, url } = await inspected();
  const { socket } = await viewer(`${url}/events`);

  await Promise.all([once(socket, 'close'), manager.stop()]);

  await expect(fetch(url)).rejects.toThrow('fetch failed');
});
