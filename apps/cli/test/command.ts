import { copyFileSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { Folder } from '../../../test/support/folder.ts';
import { ROOT, runProcess, startProcess, type TestProcess } from '../../../test/support/process.ts';

let built: string;

// Each file that imports this one builds the command once. A start from the source costs several times the
// CPU, and these files start many at a time.
beforeAll(async () => {
  built = mkdtempSync(join(tmpdir(), 'kubeactor-built-'));
  copyFileSync(join(ROOT, 'package.json'), join(built, 'package.json'));
  symlinkSync(join(ROOT, 'node_modules'), join(built, 'node_modules'));
  const args = ['--import', 'tsx', 'scripts/build.ts', join(built, 'dist')];
  await runProcess(process.execPath, args, { test: false });
});

afterAll(() => rmSync(built, { recursive: true }));

/** A folder in which the command is run, built from today's source as it ships. */
export class CommandFolder extends Folder {
  start(...args: string[]): TestProcess {
    const command = join(built, 'dist', 'cli.js');
    return startProcess(process.execPath, [command, ...args], { cwd: this.path, test: this.test });
  }

  async run(...args: string[]): Promise<{ code: number | string; output: string }> {
    const command = this.start(...args);
    return { code: await command.exited, output: command.output() };
  }
}
