import { mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'vitest';
import { eventually } from './eventually.ts';
import { ROOT, runProcess } from './process.ts';

/** Room for npm to build and install on a slow machine. */
export const INSTALL_TIMEOUT_MS = 600_000;

/**
 * Keeps npm quick and quiet. It also drops what `npm test` put in the environment, which would point a nested
 * npm back at this checkout.
 */
export const NPM_ENV: NodeJS.ProcessEnv = {
  npm_config_local_prefix: undefined,
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_update_notifier: 'false',
};

/** A new folder outside the checkout, removed when the run ends. For `*.real.test.ts` files. */
export function scratchFolder(): string {
  return mkdtempSync(join(inject('runFolder'), 'scratch-'));
}

/** The path of `npm pack`'s tarball. The first test file to ask packs it, and the others wait for that one. */
export async function tarball(): Promise<string> {
  const folder = join(inject('runFolder'), 'pack');
  const outcome = join(folder, 'outcome');
  if (claim(folder)) {
    const failure = await runProcess('npm', ['pack', '--pack-destination', folder], {
      cwd: ROOT,
      env: NPM_ENV,
      test: false,
    }).then(() => '', String);
    writeFileSync(`${outcome}.new`, failure);
    renameSync(`${outcome}.new`, outcome);
  }
  const failure = await eventually(() => readFileSync(outcome, 'utf8'), INSTALL_TIMEOUT_MS);
  const file = readdirSync(folder).find((name) => name.endsWith('.tgz'));
  if (failure || !file) throw new Error(failure || 'npm pack made no tarball');
  return join(folder, file);
}

function claim(folder: string): boolean {
  try {
    mkdirSync(folder);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}
