import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const HERE = fileURLToPath(new URL('.', import.meta.url));

const folderOf = (library: string): string =>
  dirname(createRequire(import.meta.url).resolve(`${library}/package.json`));

/** Every file that the dashboard's server hands out, by name. */
export async function bundleDashboard(): Promise<Map<string, Uint8Array>> {
  const { outputFiles } = await build({
    absWorkingDir: HERE,
    entryPoints: { app: 'src/main.tsx', style: 'src/styles/index.css' },
    outdir: 'out',
    write: false,
    bundle: true,
    minify: true,
    format: 'esm',
  });
  const copies = {
    ...Object.fromEntries(
      (await readdir(join(HERE, 'public'))).map((name) => [name, join(HERE, 'public', name)]),
    ),
    'elk-worker.js': join(folderOf('elkjs'), 'lib/elk-worker.min.js'),
    'elkjs-license.txt': join(folderOf('elkjs'), 'LICENSE.md'),
    'preact-license.txt': join(folderOf('preact'), 'LICENSE'),
  };
  const files = new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
  for (const [name, path] of Object.entries(copies)) files.set(name, await readFile(path));
  return files;
}
