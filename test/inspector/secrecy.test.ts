import { inspect } from 'node:util';
import type { KeyDetail } from '@kubeactor/inspector/api';
import { createInspector } from '@statelyai/inspect';
import { defineController, type Context } from 'kubeactor';
import { Secret } from 'kubeactor/kinds';
import { expect, it } from 'vitest';
import { assign, createMachine, fromPromise, fromTransition, setup, spawnChild, sendTo } from 'xstate';
import { eventually } from '../support/eventually.ts';
import { Gadget } from '../support/gadget.ts';
import { inspected, PATIENT, viewer } from './scene.ts';

const PASSWORD = 'correct-horse';
const ENCODED = Buffer.from(PASSWORD).toString('base64');
const KEY_ROUTE = '/api/key?controller=gadgets&key=default/one';

const spelledOut = (value: unknown): string =>
  inspect(value, {
    depth: null,
    maxArrayLength: null,
    maxStringLength: null,
    showHidden: true,
    getters: true,
  });

/** Puts the password wherever a machine can hold a value. */
const careless = setup({
  types: { input: {} as { ctx: Context<Gadget> } },
  actors: {
    publish: fromPromise<unknown, { ctx: Context<Gadget>; password: string }>(async ({ input: { ctx } }) => {
      ctx.setStatus({ text: PASSWORD });
      ctx.setCondition({ type: 'Ready', status: false, reason: 'Careless', message: PASSWORD });
      ctx.event({ type: 'Normal', reason: 'Careless', message: PASSWORD });
      await ctx.effect('confide', () => PASSWORD);
      const other = { name: 'other' };
      await ctx.apply(Secret, { metadata: other });
      await ctx.patch(Secret, other, {
        metadata: { annotations: { note: PASSWORD } },
        data: { [PASSWORD]: ENCODED },
      });
      return ctx.apply(Secret, { data: { password: ENCODED } });
    }),
    fail: fromPromise(() => Promise.reject(new Error(PASSWORD))),
    store: fromTransition((state) => state, { value: PASSWORD }),
    child: createMachine({ id: 'child', context: { password: PASSWORD, count: PASSWORD } }),
  },
  actions: { note: (_, _params: string) => undefined },
}).createMachine({
  id: 'careless',
  context: ({ input }) => ({ ctx: input.ctx, password: PASSWORD }),
  meta: { password: PASSWORD },
  output: { password: PASSWORD },
  entry: [spawnChild('store'), spawnChild('child', { id: PASSWORD }), { type: 'note', params: PASSWORD }],
  initial: 'publishing',
  states: {
    publishing: {
      entry: sendTo(PASSWORD, { type: PASSWORD, password: PASSWORD }),
      invoke: {
        src: 'publish',
        input: ({ context }) => context as { ctx: Context<Gadget>; password: string },
        onDone: { target: 'failing', actions: assign({ secret: ({ event }) => event.output }) },
      },
    },
    failing: { invoke: { src: 'fail', onError: 'finished' } },
    finished: { type: 'final', output: { password: PASSWORD } },
  },
});

it.for(['an observer', "Stately's inspector"])('a password reaches no route, and not %s', async (target) => {
  const observed: unknown[] = [];
  const record = (event: unknown): void => void observed.push(event);
  const { manager, jobs, url, read } = await inspected({
    controllers: [
      defineController(Gadget, { name: 'gadgets', owns: [Secret], retry: PATIENT, reconcile: careless }),
    ],
    inspect: target === 'an observer' ? record : createInspector({ send: record }),
  });
  const { messages } = await viewer(`${url}/events`);

  jobs.enqueue('bad', { password: PASSWORD });
  await manager.client.create(Gadget, {
    metadata: { namespace: 'default', name: 'one' },
    spec: { text: PASSWORD },
  });

  await eventually(async () => {
    const { passes } = await read<KeyDetail>(KEY_ROUTE);
    expect(passes.at(-1)).toMatchObject({
      outcome: 'success',
      writes: expect.arrayContaining(['apply Secret default/one']),
    });
    for (const seen of [messages, observed]) expect(JSON.stringify(seen)).toContain('"value":"finished"');
  });
  const routes = [
    '/api/snapshot',
    '/api/overview',
    '/api/system',
    '/api/keys',
    '/api/key?controller=jobs&key=bad',
    KEY_ROUTE,
  ];
  const answers = await Promise.all(routes.map(read));
  for (const [name, seen] of Object.entries({ answers, messages, observed })) {
    expect(spelledOut(seen).match(`.*(${PASSWORD}|${ENCODED}).*`)?.[0], name).toBeUndefined();
  }
});

it('of an error that fails a pass, the dashboard gets the message alone, and the stream nothing', async () => {
  const refusal = Object.assign(new Error('The vault refused.', { cause: PASSWORD }), { body: PASSWORD });
  const reconcile = createMachine({ invoke: { src: fromPromise(() => Promise.reject(refusal)) } });
  const observed: unknown[] = [];
  const { manager, url, read } = await inspected({
    controllers: [defineController(Gadget, { name: 'gadgets', retry: PATIENT, reconcile })],
    inspect: (event) => void observed.push(event),
  });
  const { messages } = await viewer(`${url}/events`);

  await manager.client.create(Gadget, { metadata: { namespace: 'default', name: 'one' }, spec: {} });

  await eventually(() => {
    for (const seen of [messages, observed]) expect(JSON.stringify(seen)).toContain('"status":"error"');
    expect(manager.snapshot().controllers.gadgets?.keys['default/one']?.state).toBe('running.backingOff');
  });
  const answers = await Promise.all(['/api/snapshot', '/api/keys', KEY_ROUTE].map(read));
  for (const answer of answers) expect(spelledOut(answer)).toContain(refusal.message);
  expect(spelledOut([answers, messages, observed])).not.toContain(PASSWORD);
  expect(spelledOut([messages, observed])).not.toContain(refusal.message);
});
