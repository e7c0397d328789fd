import { startControlPlane } from 'kubeactor/testing';
import { formatNumber, type Result } from '../harness/report.ts';
import { check, using, type Bench } from '../harness/scenario.ts';
import type { Figures } from '../protocol.ts';

async function timeControlPlane(): Promise<Figures> {
  const startedAtMs = performance.now();
  return using(startControlPlane(), async () => ({ wallMs: performance.now() - startedAtMs }));
}

/** The testing kit on the Greeting controller: how quickly it simulates, and how quickly it starts. */
export async function simulate(bench: Bench): Promise<Result[]> {
  const count = bench.size(1_000);
  const run =
    (program: string, earlier = false) =>
    (): Promise<Figures> =>
      using(bench.start(program, { count }, { earlier }), async (contender) => ({
        ...(await contender.hear('done')),
        ...contender.usage(),
      }));

  const work = `${formatNumber(count)} simulated runs`;
  const sides = await bench.alternate(work, {
    kubeactor: run('kubeactor-simulate'),
    ...bench.earlierSide(run('kubeactor-simulate', true)),
  });
  const { kubeactor: runs } = sides;
  check('runs', runs.min('runs'), count);
  const startWork = 'A first test environment';
  const { createTestEnv: inMemory, startControlPlane: real } = await bench.alternate(startWork, {
    createTestEnv: run('kubeactor-test-env'),
    startControlPlane: timeControlPlane,
  });
  return [
    {
      work,
      sides: Object.values(sides),
      targets: [
        ...bench.againstEarlier(sides, { what: 'Wall', figure: 'wallMs', limit: 0.5 }),
        { what: 'Runs a second', measured: (count * 1_000) / runs.median('wallMs'), bound: '≥', limit: 200 },
      ],
      notes: [`they met ${formatNumber(runs.median('faults'))} faults.`],
    },
    {
      work: startWork,
      sides: [inMemory, real],
      targets: [
        {
          what: 'Quicker than a real control plane',
          measured: real.ratio('wallMs', inMemory),
          bound: '≥',
          limit: 20,
          unit: '×',
        },
      ],
    },
  ];
}
