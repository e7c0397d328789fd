import { execFile } from 'node:child_process';
import { copyFile, mkdir, mkdtemp, readdir, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';

const ROOT = resolve(import.meta.dirname, '../../../..');

/**
 * Builds the package as it ships, and the measured programs beside it, so that no side pays for compiling
 * TypeScript. Resolves to a new folder, which the caller removes.
 */
export async function buildPrograms(): Promise<string> {
  // Inside the repository, where Node finds the dependencies.
  const parent = join(ROOT, 'apps/bench/dist');
  await mkdir(parent, { recursive: true });
  const folder = await mkdtemp(join(parent, 'build-'));
  const manifest = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8')) as { dependencies: object };
  const dependencies = Object.keys(manifest.dependencies);
  await Promise.all([
    // With this manifest, `kubeactor` means the folder's own dist/.
    copyFile(join(ROOT, 'package.json'), join(folder, 'package.json')),
    promisify(execFile)(process.execPath, ['--import', 'tsx', 'scripts/build.ts', join(folder, 'dist')], {
      cwd: ROOT,
    }),
    build({
      absWorkingDir: ROOT,
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: 'node20.19',
      entryPoints: ['apps/bench/src/programs/*.main.ts'],
      outdir: folder,
      external: [...dependencies, 'kubeactor', 'zod'],
    }),
  ]);
  return folder;
}

/** Installs and builds an earlier commit in a new folder, with the same programs at its root. The caller removes it. */
export async function buildEarlier(commit: string, programs: string): Promise<string> {
  const run = promisify(execFile);
  const folder = await mkdtemp(join(tmpdir(), 'kubeactor-bench-'));
  const archive = join(folder, 'source.tar');
  await run('git', ['archive', `--output=${archive}`, '--end-of-options', commit], { cwd: ROOT });
  await run('tar', ['--extract', `--file=${archive}`], { cwd: folder });
  // Under `npm run`, this variable would point npm back at this checkout.
  const env = { ...process.env, npm_config_local_prefix: undefined };
  await run('npm', ['ci', '--no-audit', '--no-fund'], { cwd: folder, env });
  for (const name of await readdir(programs))
    if (name.endsWith('.main.js')) await copyFile(join(programs, name), join(folder, name));
  return folder;
}
