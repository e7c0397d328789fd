import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { fileOf, noticeFiles } from './notices.ts';

const HERE = fileURLToPath(new URL('.', import.meta.url));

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
    'elk-worker.js': fileOf('elkjs', 'lib/elk-worker.min.js'),
  };
  const files = new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
  for (const [name, path] of Object.entries(copies)) files.set(name, await readFile(path));
  return new Map([...files, ...(await noticeFiles())]);
}
