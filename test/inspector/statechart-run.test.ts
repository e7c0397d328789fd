import type { KeyDetail, Run } from '@kubeactor/inspector/api';
import { defineController } from 'kubeactor';
import { expect, it } from 'vitest';
import { createMachine, fromPromise, type AnyStateMachine } from 'xstate';
import { eventually } from '../support/eventually.ts';
import { Gadget } from '../support/gadget.ts';
import { gadget, inspected, PATIENT } from './scene.ts';

const fails = fromPromise(() => Promise.reject(new Error('No.')));

async function runOf(reconcile: AnyStateMachine): Promise<Run | undefined> {
  const { manager, read } = await inspected({
    controllers: [defineController(Gadget, { name: 'gadgets', retry: PATIENT, reconcile })],
  });
  await manager.client.apply(Gadget, gadget('one'));
  return eventually(async () => {
    const { passes, actors } = await read<KeyDetail>('/api/key?controller=gadgets&key=default/one');
    expect(passes).toHaveLength(1);
    return actors[0]?.run;
  });
}

it('a run has each edge that was taken, and a step whose error was handled counts as failed', async () => {
  const machine = createMachine({
    initial: 'first',
    states: {
      first: { always: 'pausing' },
      pausing: { after: { 1: 'trying' } },
      trying: { invoke: { src: fails, onError: 'gaveUp' } },
      gaveUp: { type: 'final' },
    },
  });

  const run = await runOf(machine);

  expect(run?.moves.map(({ from, label, to }) => `${from}, ${label}, ${to}`)).toEqual([
    'first, always, pausing',
    'pausing, after 1 ms, trying',
    'trying, error, gaveUp',
  ]);
  expect([run?.ending, run?.failed, run?.visited.toSorted()]).toEqual([
    'done',
    ['trying'],
    ['first', 'gaveUp', 'pausing', 'trying'],
  ]);
});

it('a run that fails in its first state has taken no edge', async () => {
  const machine = createMachine({ initial: 'trying', states: { trying: { invoke: { src: fails } } } });

  expect(await runOf(machine)).toEqual({
    ending: 'failed',
    visited: ['trying'],
    failed: ['trying'],
    moves: [],
  });
});
