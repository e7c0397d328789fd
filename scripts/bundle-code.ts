// The package's JavaScript: ES modules that share their chunks, and a CommonJS copy of them.
import { readFile, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build, type Metafile, type Plugin } from 'esbuild';
import { libraryOf, writeLicenses } from './licenses.ts';
import { DEPENDENCIES, ENTRIES, ROOT } from './package.ts';

type Files = ReadonlyMap<string, Uint8Array>;

/** Programs, by their name in dist/. They share the entries' chunks, and so their one copy of core. */
const PROGRAMS: Record<string, string> = { cli: 'apps/cli/src/main.ts' };

const ON_DEMAND = 'on-demand.cjs';
/** The dashboard's files, gzipped. As CommonJS, one file serves both copies of the code. */
const DASHBOARD = 'dashboard.cjs';
/** Libraries that no user's code meets. What we use of them is copied in, which keeps the install small. */
const COPIED =
  /^(@marcbachmann\/cel-js|@peculiar\/.*|asn1js|commander|diff|fast-check|lru-cache|pure-rand|pvtsutils|pvutils|re2js|tslib|yaml)$/;

/** The copied libraries that are loaded on demand, each as one file. */
const ONE_FILE_EACH = ['@marcbachmann/cel-js', 'yaml'];

/** Where the package differs from its source, so that it starts quickly and survives a user's bundler. */
const packaging: Plugin = {
  name: 'packaging',
  setup(bundler) {
    // Inside an ES module its `require` would be one that no bundler follows.
    // `core/cel` is another name for it, and a second copy of cel-js would not know the first one's values.
    bundler.onResolve({ filter: /on-demand\.cjs$|^@kubeactor\/core\/cel$/ }, () => ({
      path: `./${ON_DEMAND}`,
      external: true,
    }));
    // Nor could a copied CommonJS library `require` Node's own modules there, so they are imported for it.
    bundler.onResolve({ filter: /^[^.]/ }, ({ path, kind }) =>
      kind === 'require-call' && isBuiltin(path)
        ? { path: path.replace(/^node:/, ''), namespace: 'built-in' }
        : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'built-in' }, ({ path }) => ({
      // Importing `node:process` would open standard input.
      contents:
        path === 'process'
          ? 'module.exports = globalThis.process;'
          : `import builtIn from 'node:${path}'; module.exports = builtIn;`,
    }));
    // An import of yaml gets the copy that is loaded on demand, so that there is only one.
    bundler.onResolve({ filter: /^yaml$/ }, ({ path }) => ({ path, namespace: 'shared' }));
    bundler.onLoad({ filter: /./, namespace: 'shared' }, () => ({
      contents: `import { loadYaml } from './${ON_DEMAND}'; module.exports = loadYaml();`,
    }));
    bundler.onLoad({ filter: /server.page-files\.ts$/ }, () => {
      const contents = `
        import { gunzipSync } from 'node:zlib';
        import { packed } from './${DASHBOARD}';
        export const pageFiles = () => new Map(packed.map(([name, text]) => [name, gunzipSync(Buffer.from(text, 'base64'))]));`;
      return { contents };
    });
  },
};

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
    mainFields: ['module', 'main'],
    external: [...DEPENDENCIES, `./${DASHBOARD}`],
    plugins: [packaging],
    metafile: true,
  });
  checkCopied(metafile);
  const lateInputs = await bundleOnDemand(dist);
  await writeLicenses(dist, [...Object.keys(metafile.inputs), ...lateInputs], dashboard);
  await packDashboard(dist, dashboard);
  await copyAsCommonJs(dist, filesOfEntries(metafile));
}

function packDashboard(dist: string, dashboard: Files): Promise<void> {
  const packed = [...dashboard].map(([name, bytes]) => [name, gzipSync(bytes).toString('base64')]);
  return writeFile(join(dist, DASHBOARD), `exports.packed = ${JSON.stringify(packed)};\n`);
}

function checkCopied({ inputs }: Metafile): void {
  for (const name of Object.keys(inputs).map(libraryOf))
    if (name && !COPIED.test(name))
      throw new Error(`${name} is imported, but is not in the root package.json's dependencies`);
}

/** Resolves to the files that were copied in. */
async function bundleOnDemand(dist: string): Promise<string[]> {
  const options = {
    absWorkingDir: ROOT,
    outdir: dist,
    outExtension: { '.js': '.cjs' },
    bundle: true,
    platform: 'node',
    target: 'node20.19',
  } as const;
  const leaveOut: Plugin = {
    name: 'leave-out',
    setup(bundler) {
      bundler.onResolve({ filter: /^[^./]/ }, ({ path }) => ({
        path: ONE_FILE_EACH.includes(path) ? `./${basename(path)}.cjs` : path,
        external: true,
      }));
    },
  };
  const loaders = ['core/src/base', 'node/src'].map((folder) =>
    readFile(join(ROOT, 'packages', folder, ON_DEMAND), 'utf8'),
  );
  const stdin = { contents: (await Promise.all(loaders)).join('') };
  await build({ ...options, stdin, outdir: undefined, outfile: join(dist, ON_DEMAND), plugins: [leaveOut] });
  const entryPoints = ONE_FILE_EACH.map((name) => ({ in: name, out: basename(name) }));
  // Names stay, so that a stack can still be read.
  const { metafile } = await build({
    ...options,
    entryPoints,
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    metafile: true,
  });
  return Object.keys(metafile.inputs);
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
          bundler.onResolve({ filter: /^\.\// }, ({ path, resolveDir, kind }) => {
            if (resolveDir !== dist || kind === 'entry-point') return undefined;
            return { path: path.endsWith('.cjs') ? `../${basename(path)}` : path, external: true };
          });
        },
      },
    ],
  });
  for (const name of ENTRIES)
    await writeFile(join(outdir, `${name}.d.ts`), `export * from '../${name}.js';\n`);
  await writeFile(join(outdir, 'package.json'), '{ "type": "commonjs" }\n');
}
