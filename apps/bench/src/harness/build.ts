import { execFile } from 'node:child_process';
import { copyFile, mkdir, mkdtemp, readFile } from 'node:fs/promises';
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
