// The package's JavaScript: ES modules that share their chunks, and a CommonJS copy of them.
import { cp, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build, type Metafile, type Plugin } from 'esbuild';
import { DEPENDENCIES, ENTRIES, resolveFile, ROOT } from './package.ts';

type Files = ReadonlyMap<string, Uint8Array>;

/** Programs, by their name in dist/. They share the entries' chunks, and so their one copy of core. */
const PROGRAMS: Record<string, string> = { cli: 'apps/cli/src/main.ts' };

const ON_DEMAND = 'on-demand.cjs';
/**
 * Libraries that no user's code meets. What we use of them is copied in, which keeps the install small and the
 * start quick. So is the little of rxjs that core uses.
 */
const COPIED =
  /^(@marcbachmann\/cel-js|@peculiar\/.*|asn1js|diff|fast-check|lru-cache|pure-rand|pvtsutils|pvutils|re2js|rxjs|tslib)$/;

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
    sourcesContent: false,
    mainFields: ['module', 'main'],
    external: DEPENDENCIES,
    plugins: [packaging(dashboard)],
    metafile: true,
  });
  await writeLicenses(dist, Object.keys(metafile.inputs));
  await cp(join(ROOT, 'packages/node/src', ON_DEMAND), join(dist, ON_DEMAND));
  await copyAsCommonJs(dist, filesOfEntries(metafile));
}

async function writeLicenses(dist: string, inputs: readonly string[]): Promise<void> {
  const folders = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const texts = [...folders].sort().map(async (folder) => {
    const name = folder.replace(/^.*node_modules\//, '');
    if (!COPIED.test(name))
      throw new Error(`${name} is imported, but is not in the root package.json's dependencies`);
    const file = (await readdir(join(ROOT, folder))).find((each) => /^licen[cs]e/i.test(each));
    if (!file) throw new Error(`${name} has no licence to ship with it`);
    return `${name}\n\n${await readFile(join(ROOT, folder, file), 'utf8')}`;
  });
  await writeFile(join(dist, 'third-party-licenses.txt'), (await Promise.all(texts)).join('\n\n-----\n\n'));
}

/** The public entries, and the chunks that they lead to. */
function filesOfEntries({ outputs }: Metafile): string[] {
  const byName = new Map(Object.entries(outputs).map(([path, output]) => [basename(path), output]));
  const files = new Set(ENTRIES.map((name) => `${name}.js`));
  for (const file of files)
    for (const { path, external } of byName.get(file)?.imports ?? [])
      if (!external) files.add(basename(path));
  return [...files];
}

/** For loaders that cannot `require` an ES module, as Jest's cannot. Node itself never loads this copy. */
async function copyAsCommonJs(dist: string, files: string[]): Promise<void> {
  const outdir = join(dist, 'cjs');
  await build({
    absWorkingDir: dist,
    entryPoints: files,
    outdir,
    bundle: true,
    format: 'cjs',
    platform: 'node',
    target: 'node20.19',
    supported: { 'dynamic-import': false },
    external: DEPENDENCIES,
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
