import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NPM_ENV, scratchFolder, tarball } from '../support/package.ts';
import { runProcess } from '../support/process.ts';

/** Release 0.1.0. Code that was written for it, and clusters that it has run in, must keep working. */
export const FIRST_RELEASE = '10073ab8c6befa9c87e78d05cf65e1eed7132a08';

/** Copies these paths of the first release, or all of it, into a new folder. */
export async function extractRelease(paths: readonly string[] = []): Promise<string> {
  try {
    await runProcess('git', ['cat-file', '-e', `${FIRST_RELEASE}^{commit}`], { test: false });
  } catch (cause) {
    throw new Error(
      `Cannot test the upgrade: commit ${FIRST_RELEASE}, the first release, is not in this checkout's ` +
        'history. If the clone is shallow, run `git fetch --unshallow`.',
      { cause },
    );
  }
  const folder = scratchFolder();
  const archive = join(scratchFolder(), 'release.tar');
  await runProcess('git', ['archive', `--output=${archive}`, FIRST_RELEASE, ...paths], { test: false });
  await runProcess('tar', ['--extract', `--file=${archive}`], { cwd: folder, test: false });
  return folder;
}

/** A folder in which `kubeactor` is the first release, built with the libraries of its own lockfile. */
export async function installRelease(): Promise<string> {
  const folder = await extractRelease();
  await runProcess('npm', ['ci'], { cwd: folder, env: NPM_ENV, test: false });
  return folder;
}

/** Makes the folder a project in which `kubeactor` is today's packed package, beside these other packages. */
export async function installToday(folder: string, packages: readonly string[]): Promise<string> {
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  const args = ['install', await tarball(), ...packages];
  await runProcess('npm', args, { cwd: folder, env: NPM_ENV, test: false });
  return folder;
}
