import { defineController } from 'kubeactor';
import { ConfigMap } from 'kubeactor/kinds';
import { simulate, SimulationError } from 'kubeactor/testing';
import { describe, expect, it } from 'vitest';
import { addBucket, Bucket } from './cloud.ts';
import { cloud, PLANTED_BUGS } from './planted-bugs.ts';

describe.each(PLANTED_BUGS)('$name', ({ faulty, corrected, scenario, replicas, symptom }) => {
  const options = { scenario, replicas, world: cloud, healMs: 60_000 };

  it.for([{ exhaustive: 1 as const }, {}])('is found with %o, and told in a short story', async (search) => {
    const error = await simulate({ ...options, ...search, controllers: () => [faulty] }).catch(
      (thrown: unknown) => thrown,
    );
    if (!(error instanceof SimulationError)) expect.unreachable(`It was not found: ${JSON.stringify(error)}`);
    expect(error.message).toMatch(symptom);
    expect(error.trace).toMatch(/^One fault is enough/);
    expect(error.trace.split('\n').length).toBeLessThanOrEqual(20);
  });

  it('is gone from its correction, under every pair of faults', async () => {
    const report = await simulate({ ...options, exhaustive: 2, controllers: () => [corrected] });
    const { singles = 0, pairs = 0, leftOut } = report.exhaustive ?? {};
    expect(pairs).toBeGreaterThan(singles);
    expect({ runs: report.runs, leftOut }).toEqual({ runs: singles + pairs, leftOut: 0 });
  });
});

it('raises no false alarm when people and faults strike in pairs', async () => {
  const sound = defineController(Bucket, {
    owns: [ConfigMap],
    reconcile: async (_, ctx) => void (await ctx.apply(ConfigMap, { data: { size: 'large' } })),
    finalize: () => undefined,
  });
  const report = await simulate({
    controllers: () => [sound],
    scenario: addBucket,
    healMs: 60_000,
    people: true,
    exhaustive: 2,
  });
  expect(report.exhaustive?.leftOut).toBe(0);
  expect(report.faultsByKind.ownerRecreated).toBeGreaterThan(10);
});
