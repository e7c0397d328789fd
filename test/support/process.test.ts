import { expect, it } from 'vitest';
import { startProcess } from './process.ts';

const node = (code: string) => startProcess(process.execPath, ['--eval', code]);

it('finds what a process printed last before it ended', async () => {
  await expect(node(`console.log('Running')`).waitForOutput('Running')).resolves.toBeUndefined();
});

it('stops waiting for a process that has ended, and says how it ended', async () => {
  const child = node(`console.error('no such flag'); process.exitCode = 2`);

  await expect(child.waitForOutput('Running')).rejects.toThrow(
    /ended with 2, and has not printed Running\. It printed:\nno such flag/,
  );
});
