import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { TestContext } from 'vitest';

/** A folder outside the checkout, removed when its test ends. */
export class Folder {
  readonly path = realpathSync(mkdtempSync(join(tmpdir(), 'kubeactor-test-')));
  protected readonly test: Pick<TestContext, 'onTestFinished'>;

  constructor(test: Pick<TestContext, 'onTestFinished'>, files: Record<string, string | Uint8Array> = {}) {
    this.test = test;
    test.onTestFinished(() => rmSync(this.path, { recursive: true }));
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  write(name: string, content: string | Uint8Array): void {
    mkdirSync(dirname(join(this.path, name)), { recursive: true });
    writeFileSync(join(this.path, name), content);
  }
}
