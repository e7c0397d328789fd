import { expect, it } from 'vitest';
import { formatReport, type Target } from './report.ts';
import { Series } from './series.ts';

function reportOf(wallsMs: readonly number[], targetsOf: (series: Series) => Target[] = () => []): string {
  const series = new Series('ours');
  for (const wallMs of wallsMs) series.add({ wallMs, passes: 2_000 });
  const result = { work: 'Some work', sides: [series], targets: targetsOf(series) };
  return formatReport([result], { runs: wallsMs.length }).replace(/ +/g, ' ');
}

it('gives the median with its range, and leaves out what was not measured', () => {
  expect(reportOf([10_000, 900, 2_000])).toContain('| Some work | ours | 2.00 (0.90–10.00) | | | 2,000 | |');
  expect(reportOf([1_000, 2_000])).toContain('1.50 (1.00–2.00)');
});

it('says of each target whether it was met, and counts one with no figure as missed', () => {
  const report = reportOf([400], (series) => [
    { what: 'Quick', measured: series.median('wallMs') / 1_000, bound: '≤', limit: 0.4, unit: '×' },
    { what: 'Many', measured: series.min('passes'), bound: '≥', limit: 2_001 },
    { what: 'Conflicts', measured: series.max('conflicts'), bound: '=', limit: 0 },
  ]);

  expect(report).toContain('| Quick ≤ 0.4× | 0.40× | met |');
  expect(report).toContain('| Many ≥ 2,001 | 2,000 | **missed** |');
  expect(report).toContain('| Conflicts = 0 | NaN | **missed** |');
});
