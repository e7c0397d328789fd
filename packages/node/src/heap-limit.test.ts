import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';

const MODULE = new URL('heap-limit.ts', import.meta.url).href;

async function limitUnder(NODE_OPTIONS: string, flags: readonly string[], before = ''): Promise<number> {
  const script = `${before}; console.log((await import('${MODULE}')).heapLimitMib())`;
  const args = [...flags, '--import', 'tsx', '--input-type=module', '--eval', script];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: { NODE_OPTIONS } });
  return Number(stdout);
}

it.for([
  ['--max-old-space-size=200 --max-semi-space-size=64', [], 200],
  ['--max-old-space-size=150', ['--max_old_space_size=200'], 200],
  ['', ['--max-heap-size=500'], 450],
] as const)('leaves out the young generation, under "%s" and %j', async ([options, flags, limit]) => {
  expect(await limitUnder(options, flags)).toBe(limit);
});

it('does not believe a NODE_OPTIONS that asks for more than V8 has', async () => {
  const forChildren = "process.env.NODE_OPTIONS = '--max-old-space-size=8000'";

  expect(await limitUnder('', ['--max-heap-size=500'], forChildren)).toBe(450);
});
