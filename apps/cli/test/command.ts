import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { TestContext } from 'vitest';
import { startScript, type TestProcess } from '../../../test/support/process.ts';

const MAIN = new URL('../src/main.ts', import.meta.url);

/** A folder outside the checkout, in which the command is run from its source. */
export class Folder {
  readonly path = realpathSync(mkdtempSync(join(tmpdir(), 'kubeactor-test-')));
  readonly #test: TestContext;

  constructor(test: TestContext, files: Record<string, string | Uint8Array> = {}) {
    this.#test = test;
    test.onTestFinished(() => rmSync(this.path, { recursive: true }));
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  write(name: string, content: string | Uint8Array): void {
    mkdirSync(dirname(join(this.path, name)), { recursive: true });
    writeFileSync(join(this.path, name), content);
  }

  start(...args: string[]): TestProcess {
    return startScript(MAIN, args, { cwd: this.path, test: this.#test });
  }

  async run(...args: string[]): Promise<{ code: number | string; output: string }> {
    const command = this.start(...args);
    return { code: await command.exited, output: command.output() };
  }
}
