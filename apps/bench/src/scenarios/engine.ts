import { formatNumber, memoryTarget, type Result, type Target } from '../harness/report.ts';
import { selfTimed, using, type Bench } from '../harness/scenario.ts';

/** Ten times the keys would cost 1× each if the growth were linear, and 10× if it were quadratic. */
const LINEAR = 2;

/** V8 lets garbage grow to four times the live heap while it has room, so this shows what the keys need. */
const CAPPED = { nodeFlags: ['--max-old-space-size=256'], profile: false };

const PHASES = { Creating: 'createMs', Failing: 'failMs', Stopping: 'stopMs' };

/** A supervisor with no I/O: beside a bare XState program, and beside itself at a tenth of the keys. */
export async function engine(bench: Bench): Promise<Result[]> {
  const [few, many] = [bench.size(10_000), bench.size(100_000)];
  const run =
    (program: string, count: number, passes: number, earlier = false) =>
    () =>
      using(bench.start(program, { count }, { earlier }), (contender) => selfTimed(contender, passes));

  const work = `The engine alone, ${formatNumber(many)} keys`;
  const alone = await bench.alternate(work, {
    kubeactor: run('kubeactor-engine', many, many),
    'bare XState': run('xstate-engine', many, many),
    ...bench.earlierSide(run('kubeactor-engine', many, many, true)),
  });
  const { kubeactor: ours, 'bare XState': bare } = alone;
  const growthWork = 'Create, fail and stop, no actor retired';
  const { 'a tenth of the keys': small, 'all keys': large } = await bench.alternate(growthWork, {
    'a tenth of the keys': run('kubeactor-growth', few, 2 * few),
    'all keys': run('kubeactor-growth', many, 2 * many),
  });

  const failingWork = `${formatNumber(many)} failing keys`;
  const failing = await bench.alternate(failingWork, {
    kubeactor: run('kubeactor-failing', many, 2 * many),
    'heap capped': () =>
      using(bench.start('kubeactor-failing', { count: many }, CAPPED), (contender) =>
        selfTimed(contender, 2 * many),
      ),
  });

  const microseconds = (ms: number): string => `${formatNumber((ms * 1_000) / many, 1)} µs`;
  const phases = Object.entries(PHASES);
  return [
    {
      work,
      sides: Object.values(alone),
      targets: [
        ...bench.againstEarlier(alone, { what: 'Wall', figure: 'wallMs', limit: 1.1 }),
        {
          what: 'A key, against bare XState',
          measured: ours.ratio('wallMs', bare),
          bound: '≤',
          limit: 2,
          unit: '×',
        },
      ],
      notes: [
        `a key costs ${microseconds(ours.median('wallMs'))}, and a bare actor ${microseconds(bare.median('wallMs'))}.`,
      ],
    },
    { work: failingWork, sides: Object.values(failing), targets: [memoryTarget(failing.kubeactor, 500)] },
    {
      work: growthWork,
      sides: [small, large],
      targets: [
        ...phases.map(([phase, figure]): Target => ({
          what: `${phase} a key, against that at ${formatNumber(few)}`,
          measured: (large.ratio(figure, small) * few) / many,
          bound: '≤',
          limit: LINEAR,
          unit: '×',
        })),
      ],
      notes: [
        `for each key, ${phases.map(([phase, figure]) => `${phase.toLowerCase()} takes ${microseconds(large.median(figure))}`).join(', ')}.`,
      ],
    },
  ];
}
