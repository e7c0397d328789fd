// The package's JavaScript: ES modules that share their chunks, and a CommonJS copy of them.
import { cp, readdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build, type Plugin } from 'esbuild';
import { DEPENDENCIES, ENTRIES, resolveFile, ROOT } from './package.ts';

type Files = ReadonlyMap<string, Uint8Array>;

/** Programs, by their name in dist/. They share the entries' chunks, and so their one copy of core. */
const PROGRAMS: Record<string, string> = { cli: 'apps/cli/src/main.ts' };

const ON_DEMAND = 'on-demand.cjs';
/** Libraries with no CommonJS build, which the CommonJS copy therefore holds itself. */
const ONLY_ES_MODULES = ['@marcbachmann/cel-js', '@peculiar/asn1-schema', '@peculiar/asn1-x509'];

const RXJS = dirname(resolveFile('rxjs/package.json'));

/** Where the package differs from its source, so that it starts quickly and survives a user's bundler. */
const packaging = (dashboard: Files): Plugin => ({
  name: 'packaging',
  setup(bundler) {
    bundler.onResolve({ filter: /^rxjs$/ }, ({ importer }) =>
      basename(importer) === 'observables.ts'
        ? { path: join(RXJS, 'dist/esm/index.js'), sideEffects: false }
        : undefined,
    );
    // Inside an ES module its `require` would be one that no bundler follows.
    bundler.onResolve({ filter: /on-demand\.cjs$/ }, () => ({ path: `./${ON_DEMAND}`, external: true }));
    bundler.onLoad({ filter: /server.page-files\.ts$/ }, () => {
      const packed = [...dashboard].map(([name, bytes]) => [name, gzipSync(bytes).toString('base64')]);
      const contents = `
        import { gunzipSync } from 'node:zlib';
        const packed = ${JSON.stringify(packed)};
        export const pageFiles = () => new Map(packed.map(([name, text]) => [name, gunzipSync(Buffer.from(text, 'base64'))]));`;
      return { contents };
    });
  },
});

export async function bundleCode(dist: string, dashboard: Files): Promise<void> {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: { ...Object.fromEntries(ENTRIES.map((name) => [name, `src/${name}.ts`])), ...PROGRAMS },
    outdir: dist,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    sourcemap: true,
    external: DEPENDENCIES,
    plugins: [packaging(dashboard)],
    metafile: true,
  });
  const stowaway = Object.keys(metafile.inputs).find((path) => /node_modules\/(?!rxjs\/|tslib\/)/.test(path));
  if (stowaway)
    throw new Error(`${stowaway} is imported, but is not in the root package.json's dependencies`);
  await cp(join(ROOT, 'packages/node/src', ON_DEMAND), join(dist, ON_DEMAND));
  await cp(join(RXJS, 'LICENSE.txt'), join(dist, 'rxjs-license.txt'));
  await copyAsCommonJs(dist);
}

/** For loaders that cannot `require` an ES module, as Jest's cannot. Node itself never loads this copy. */
async function copyAsCommonJs(dist: string): Promise<void> {
  const outdir = join(dist, 'cjs');
  const files = (await readdir(dist)).filter(
    (name) => name.endsWith('.js') && !(name.slice(0, -3) in PROGRAMS),
  );
  await build({
    absWorkingDir: dist,
    entryPoints: files,
    outdir,
    bundle: true,
    format: 'cjs',
    platform: 'node',
    target: 'node20.19',
    supported: { 'dynamic-import': false },
    external: DEPENDENCIES.filter((name) => !ONLY_ES_MODULES.includes(name)),
    // Only the command uses it.
    logOverride: { 'empty-import-meta': 'silent' },
    plugins: [
      {
        name: 'keep-chunks',
        setup(bundler) {
          bundler.onResolve({ filter: /^\.\// }, ({ path, resolveDir, kind }) =>
            resolveDir === dist && kind !== 'entry-point' ? { path, external: true } : undefined,
          );
        },
      },
    ],
  });
  await cp(join(dist, ON_DEMAND), join(outdir, ON_DEMAND));
  for (const name of ENTRIES)
    await writeFile(join(outdir, `${name}.d.ts`), `export * from '../${name}.js';\n`);
  await writeFile(join(outdir, 'package.json'), '{ "type": "commonjs" }\n');
}
