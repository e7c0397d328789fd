// Builds the workspaces into dist/, which is all that the package ships.
import { execFile } from 'node:child_process';
import { cp, mkdir, rm, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { bundleDashboard } from '@kubeactor/dashboard';
import { build } from 'esbuild';
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';
import { DEPENDENCIES, ENTRIES, ROOT } from './package.ts';

const DIST = join(ROOT, 'dist');

/** Programs, by their name in dist/. They share the entries' chunks, and so their one copy of core. */
const PROGRAMS: Record<string, string> = { cli: 'apps/cli/src/main.ts' };

const resolveFile = (specifier: string): string => fileURLToPath(import.meta.resolve(specifier));

async function bundleCode(): Promise<void> {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: { ...Object.fromEntries(ENTRIES.map((name) => [name, `src/${name}.ts`])), ...PROGRAMS },
    outdir: DIST,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    sourcemap: true,
    external: DEPENDENCIES,
    metafile: true,
  });
  const stowaway = Object.keys(metafile.inputs).find((path) => path.includes('node_modules/'));
  if (stowaway)
    throw new Error(`${stowaway} is imported, but is not in the root package.json's dependencies`);
}

async function bundleDeclarations(): Promise<void> {
  const loose = join(DIST, 'declarations');
  const declarationOf = (source: string): string =>
    join(loose, relative(ROOT, source)).replace(/ts$/, 'd.ts');
  const tsc = [resolveFile('typescript/bin/tsc'), '--project', 'tsconfig.build.json', '--outDir', loose];
  await promisify(execFile)(process.execPath, tsc, { cwd: ROOT });

  const bundle = await rollup({
    input: Object.fromEntries(ENTRIES.map((name) => [name, declarationOf(join(ROOT, 'src', `${name}.ts`))])),
    external: (id) => isBuiltin(id) || DEPENDENCIES.some((name) => `${id}/`.startsWith(`${name}/`)),
    onwarn(warning, warn) {
      // Helper types stay private on purpose. test/package checks that users' declarations never need their names.
      if (!warning.message.includes('private shared type exports')) warn(warning);
    },
    plugins: [
      {
        name: 'workspaces',
        resolveId(id, importer) {
          if (id.startsWith('@kubeactor/')) return declarationOf(resolveFile(id));
          if (!importer || id.startsWith('.')) return null;
          throw new Error(`${importer} uses the types of ${id}, which is not in the root's dependencies`);
        },
      },
      dts({ respectExternal: true }),
    ],
  });
  await bundle.write({ dir: DIST, entryFileNames: '[name].d.ts', chunkFileNames: 'types-[hash].d.ts' });
  await rm(loose, { recursive: true });
}

/** The command looks for it beside its own file. */
function copyTemplate(): Promise<void> {
  return cp(join(ROOT, 'apps/cli/src/init/template'), join(DIST, 'template'), { recursive: true });
}

/** The inspector looks for it beside its own file. */
async function writeDashboard(): Promise<void> {
  const folder = join(DIST, 'dashboard');
  await mkdir(folder, { recursive: true });
  for (const [name, contents] of await bundleDashboard()) await writeFile(join(folder, name), contents);
}

await rm(DIST, { recursive: true, force: true });
await Promise.all([bundleCode(), bundleDeclarations(), copyTemplate(), writeDashboard()]);
