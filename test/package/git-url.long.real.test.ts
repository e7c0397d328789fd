import { cpSync } from 'node:fs';
import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { it } from 'vitest';
import { INSTALL_TIMEOUT_MS, scratchFolder } from '../support/package.ts';
import { ROOT, runProcess } from '../support/process.ts';
import { UserProject } from './user-project.ts';

const NOT_SOURCE = ['.git', '.turbo', 'dist', 'node_modules'];

/** A repository of the working tree, so that what is tested is what is here, committed or not. */
async function commitWorkingTree(): Promise<string> {
  const cwd = scratchFolder();
  cpSync(ROOT, cwd, { recursive: true, filter: (path) => !NOT_SOURCE.includes(basename(path)) });
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgSign=false'];
  const git = (...args: string[]) =>
    runProcess('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], { cwd });
  await git('init');
  await git('add', '--all');
  await git('commit', '--message=Snapshot');
  return cwd;
}

it(
  'installed from a git URL, the Greeting operator compiles under strict and converges an object',
  { timeout: INSTALL_TIMEOUT_MS },
  async (test) => {
    const project = new UserProject();
    await project.install(`git+${pathToFileURL(await commitWorkingTree()).href}`);

    await project.expectToConverge(test, (namespace) => ['main.js', '--namespace', namespace]);
  },
);
