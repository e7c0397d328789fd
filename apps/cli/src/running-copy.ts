import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The folder of the kubeactor package that this command belongs to. Its main entry is one folder down. */
export const PACKAGE_ROOT = fileURLToPath(new URL('..', import.meta.resolve('kubeactor')));

export const PACKAGE_JSON = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8')) as {
  readonly version: string;
  readonly files: readonly string[];
};
