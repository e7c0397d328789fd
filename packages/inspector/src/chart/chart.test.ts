import { expect, it } from 'vitest';
import { and, assign, createMachine, fromPromise, not, setup, type AnyStateMachine } from 'xstate';
import { activePaths, chartOf } from './chart.ts';
import { toMermaid } from './mermaid.ts';
import { OWN_MACHINES } from './own-machines.ts';
import { toStatelyJson } from './stately-json.ts';

const PASSWORD = 'hunter2';

const awkward = setup({
  guards: { isOpen: (_, _params: string) => true, isLate: () => false },
  actions: { note: (_, _params: string) => undefined },
  actors: { load: fromPromise<string, string>(async () => PASSWORD) },
}).createMachine({
  id: 'a.machine',
  context: { password: PASSWORD },
  meta: { PASSWORD },
  output: PASSWORD,
  initial: 'v1.0',
  on: { RESET: '.both' },
  states: {
    'v1.0': {
      tags: [PASSWORD],
      entry: [{ type: 'note', params: PASSWORD }, assign({ password: PASSWORD }), () => 'hunter2'],
      invoke: {
        src: 'load',
        input: PASSWORD,
        onDone: { target: 'both', meta: { PASSWORD } },
        onError: '#last',
      },
      after: {
        500: { guard: and([not('isLate'), { type: 'isOpen', params: PASSWORD }]), target: 'both.left.past' },
      },
    },
    both: {
      type: 'parallel',
      onDone: '#last',
      states: {
        left: {
          initial: 'on',
          states: {
            on: { always: { guard: 'isLate', target: 'off' } },
            off: { type: 'final' },
            past: { type: 'history', history: 'deep' },
          },
        },
        right: {},
      },
    },
    'say "<b>": end': { id: 'last', type: 'final', output: PASSWORD },
  },
});

const ALL: AnyStateMachine[] = [...Object.values(OWN_MACHINES), awkward];

it.each(ALL)('the JSON of $id builds a machine with the same states and transitions', (machine) => {
  const rebuilt = createMachine(JSON.parse(JSON.stringify(toStatelyJson(machine))) as object);
  expect(chartOf(rebuilt)).toEqual(chartOf(machine));
  expect(rebuilt.events.toSorted()).toEqual(machine.events.toSorted());
});

it('leaves out context, meta, tags, input, output, params and the source of functions', () => {
  const everything = JSON.stringify([chartOf(awkward), toStatelyJson(awkward), toMermaid(awkward)]);
  expect(everything).toContain('"entry":["note","assign","inline"]');
  expect(everything).not.toContain(PASSWORD);
});

it('draws regions, final states and transitions of the root in Mermaid, and keeps names as text', () => {
  expect(toMermaid(awkward)).toMatchInlineSnapshot(`
    "stateDiagram-v2
      direction LR
      state "a.machine" as s0 {
        state "v1.0" as s1
        [*] --> s1
        state "both" as s2 {
          state "left" as s3 {
            state "on" as s4
            [*] --> s4
            state "off" as s5
            s5 --> [*]
            state "past" as s6
          }
          --
          state "right" as s7
        }
        state "say #34;#60;b#62;#34;#58; end" as s8
        s8 --> [*]
      }
      s0 --> s2: RESET
      s1 --> s2: done
      s1 --> s8: error
      s1 --> s6: after 500 ms [and(not(isLate), isOpen)]
      s2 --> s8: done
      s4 --> s5: [isLate]
    "
  `);
});

it('names active states by the paths that the chart has', () => {
  expect(activePaths({ both: { left: 'on', right: {} } })).toEqual([
    'both',
    'both.left',
    'both.left.on',
    'both.right',
  ]);
  expect(activePaths('v1.0')).toEqual([chartOf(awkward).root.states[0]?.path]);
});
