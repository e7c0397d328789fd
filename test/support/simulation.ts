/**
 * `simulate`'s `runs` and `seed`. SIMULATION_RUNS replaces the number of runs, and SIMULATION_SEED the first seed, so
 * that a long search can be split among processes.
 */
export function seededRuns(runs: number): { runs: number; seed: number } {
  const { SIMULATION_RUNS, SIMULATION_SEED } = process.env;
  return { runs: Number(SIMULATION_RUNS ?? runs), seed: Number(SIMULATION_SEED ?? 1) };
}
