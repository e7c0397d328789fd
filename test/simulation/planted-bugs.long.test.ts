import { simulate, SimulationError } from '@kubeactor/testing';
import { describe, expect, it } from 'vitest';
import { PLANTED_BUGS } from './planted-bugs.ts';

describe.each(PLANTED_BUGS)('$name', ({ faulty, corrected, symptom, scenario, invariant }) => {
  it('is caught within the default runs, and its seed replays the same story', async () => {
    const options = { controllers: () => [faulty()], scenario, invariant };
    const error: unknown = await simulate(options).catch((thrown: unknown) => thrown);
    if (!(error instanceof SimulationError))
      expect.unreachable(`It was not caught: ${JSON.stringify(error)}`);
    expect(error.message).toMatch(symptom);
    await expect(simulate({ ...options, seed: error.seed, runs: 1 })).rejects.toMatchObject({
      trace: error.trace,
    });
  });

  it('is gone from its corrected twin, over 1,000 runs', async () => {
    const report = await simulate({ controllers: () => [corrected()], scenario, invariant, runs: 1_000 });
    expect(report.faults).toBeGreaterThan(1_000);
  });
});
