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

/** Puts the password wherever a machine can hold a value. */
const careless = setup({
  types: { input: {} as { ctx: Context<Gadget> } },
  actors: {
    publish: fromPromise<unknown, { ctx: Context<Gadget>; password: string }>(({ input }) =>
      input.ctx.apply(Secret, { data: { password: ENCODED } }),
    ),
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

  const keyRoute = '/api/key?controller=gadgets&key=default/one';
  await eventually(async () => {
    const { passes } = await read<KeyDetail>(keyRoute);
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
    keyRoute,
  ];
  const answers = await Promise.all(routes.map(read));
  const limits = {
    depth: null,
    maxArrayLength: null,
    maxStringLength: null,
    showHidden: true,
    getters: true,
  };
  for (const [name, seen] of Object.entries({ answers, messages, observed })) {
    expect(inspect(seen, limits).match(`.*(${PASSWORD}|${ENCODED}).*`)?.[0], name).toBeUndefined();
  }
});
