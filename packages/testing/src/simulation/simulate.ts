import type { Fault, FaultKind } from '../env/fault.ts';
import { explain } from './explain.ts';
import { FAULT_KINDS, firstTimeOf, seededChoosers } from './fault-plan.ts';
import { checkOptions, type SimulationOptions } from './options.ts';
import { runOnce, type RunResult } from './run.ts';

export interface SimulationReport {
  readonly runs: number;
  /** Faults injected in all runs together. */
  readonly faults: number;
  readonly faultsByKind: Readonly<Record<FaultKind, number>>;
}

type Faults = readonly (readonly [string, Fault])[];

/** Subsets to try in place of `faults`, smallest first: none, each one, each pair, and all but one. */
function smallerSets(faults: Faults): Faults[] {
  const singles = faults.flatMap(([id, fault]) =>
    [...new Set([id, firstTimeOf(id)])].map((each): Faults => [[each, fault]]),
  );
  const pairs = faults.flatMap((first, at) => faults.slice(at + 1).map((second) => [first, second]));
  const allButOne = faults.length > 3 ? faults.map((_, at) => faults.toSpliced(at, 1)) : [];
  return [[], ...singles, ...pairs, ...allButOne].filter((set) => set.length < faults.length);
}

async function shrink(failed: RunResult, replay: (faults: Faults) => Promise<RunResult>): Promise<RunResult> {
  for (const faults of smallerSets([...failed.faults.chosen])) {
    const result = await replay(faults);
    if (result.verdict) return shrink(result, replay);
  }
  return failed;
}

/**
 * Runs a scenario once with no faults, and then many times under seeded crashes, lag and errors. Each run
 * must end as the first did, keep the invariant after every write, and write nothing in one more pass of
 * every key. Otherwise it rejects with a `SimulationError` that tells of the fewest faults that still fail.
 */
export async function simulate(options: SimulationOptions): Promise<SimulationReport> {
  checkOptions(options);
  const { runs = 100, seed: firstSeed = 1 } = options;
  const clean = await runOnce(options, 0, () => undefined);
  if (clean.verdict) throw explain(firstSeed, clean, clean.verdict, false);

  const chooserFor = seededChoosers(clean.faults.openings);
  const faultsByKind = Object.fromEntries(FAULT_KINDS.map((kind) => [kind, 0])) as Record<FaultKind, number>;
  for (let seed = firstSeed; seed < firstSeed + runs; seed++) {
    const result = await runOnce(options, seed, chooserFor(seed), clean.ending);
    if (result.verdict) {
      const smallest = await shrink(result, (faults) => {
        const plan = new Map(faults);
        return runOnce(options, seed, ({ id }) => plan.get(id), clean.ending);
      });
      throw explain(seed, smallest, smallest.verdict ?? result.verdict, true);
    }
    for (const { kind } of result.faults.chosen.values()) faultsByKind[kind]++;
  }
  return { runs, faults: Object.values(faultsByKind).reduce((sum, amount) => sum + amount), faultsByKind };
}
