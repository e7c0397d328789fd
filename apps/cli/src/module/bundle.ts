import { readFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { dirname, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build, formatMessages, type BuildFailure, type Plugin } from 'esbuild';
import { REQUIRE_BANNER } from '../require-banner.ts';

const isInstalled = (path: string): boolean => path.split(sep).includes('node_modules');

/** Packages are left to Node, which loads each once. kubeactor is always the copy that is running. */
const sharePackages: Plugin = {
  name: 'share-packages',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, async ({ path, kind, resolveDir, importer, pluginData }) => {
      if (pluginData === sharePackages || kind === 'entry-point' || isBuiltin(path)) return undefined;
      const external = (file: string): { path: string; external: true } => ({
        path: kind === 'require-call' ? file : pathToFileURL(file).href,
        external: true,
      });
      if (/^kubeactor($|\/)/.test(path)) return external(fileURLToPath(import.meta.resolve(path)));
      const found = await bundler.resolve(path, { kind, resolveDir, importer, pluginData: sharePackages });
      return isInstalled(found.path) && !found.path.endsWith('.json') ? external(found.path) : undefined;
    });
  },
};

/** Reports each file, and keeps its `import.meta` its own, so that it still finds the files beside it. */
function readSources(onFile: (path: string) => void): Plugin {
  return {
    name: 'read-sources',
    setup(bundler) {
      bundler.onLoad({ filter: /./, namespace: 'file' }, async ({ path }) => {
        onFile(path);
        const source = /\.[cm]?[jt]s$/.test(path) ? await readFile(path, 'utf8') : '';
        if (!source.includes('import.meta')) return undefined;
        const meta = { url: pathToFileURL(path).href, filename: path, dirname: dirname(path) };
        // At the end, where it moves no line. A function is hoisted.
        const declaration = `function __meta() { return ${JSON.stringify(meta)}; }`;
        const contents = source.replace(/\bimport\.meta(?=\.(url|filename|dirname)\b)/g, '__meta()   ');
        return { contents: `${contents}\n${declaration}`, loader: 'default' };
      });
    },
  };
}

/** Compiles a module and the user's files that it imports into one file, which Node can import anew. */
export async function bundle(entry: string, outfile: string, onFile: (path: string) => void): Promise<void> {
  try {
    await build({
      entryPoints: [entry],
      outfile,
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: `node${process.versions.node}`,
      // Node's own rules, without the `module` field and condition that bundlers add.
      mainFields: ['main'],
      conditions: [],
      banner: { js: REQUIRE_BANNER },
      sourcemap: 'inline',
      logLevel: 'silent',
      plugins: [sharePackages, readSources(onFile)],
    });
  } catch (cause) {
    const { errors } = cause as Partial<BuildFailure>;
    if (!errors) throw cause;
    // The notes advise on bundling, which the user has not asked for.
    const bare = errors.map((error) => ({ ...error, notes: [] }));
    // eslint-disable-next-line preserve-caught-error -- A cause is printed too, and this one only repeats the errors.
    throw new Error((await formatMessages(bare, { kind: 'error' })).join('').trimEnd());
  }
}
