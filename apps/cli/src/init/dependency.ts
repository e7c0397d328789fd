import { exec } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { PACKAGE_JSON, PACKAGE_ROOT } from '../running-copy.ts';

/** How a new project depends on kubeactor: by a URL, or on a tarball that it keeps. */
type Dependency = { readonly url: string } | { readonly tarball: Uint8Array };

const URL_FORMS = /^(https?:\/\/|git(\+\w+)?:\/\/|ssh:\/\/|git@|(github|gitlab|bitbucket):)\S+$/;
const GZIP_MAGIC = '1f8b';

/** Packs a copy without the scripts, which would try to build it from sources that it does not have. */
async function packRunningCopy(): Promise<Uint8Array> {
  if (!existsSync(join(PACKAGE_ROOT, 'dist', 'index.js'))) {
    throw new Error(
      `The kubeactor in ${PACKAGE_ROOT} has not been built. Run npm run build there, or pass --package.`,
    );
  }
  const folder = await mkdtemp(join(tmpdir(), 'kubeactor-'));
  try {
    for (const name of [...PACKAGE_JSON.files, 'README.md', 'LICENSE']) {
      const source = join(PACKAGE_ROOT, name);
      if (existsSync(source)) await cp(source, join(folder, name), { recursive: true });
    }
    const shipped = {
      ...PACKAGE_JSON,
      scripts: undefined,
      workspaces: undefined,
      devDependencies: undefined,
    };
    await writeFile(join(folder, 'package.json'), JSON.stringify(shipped, null, 2));
    await promisify(exec)('npm pack --pack-destination .', { cwd: folder });
    return await readFile(join(folder, `kubeactor-${PACKAGE_JSON.version}.tgz`));
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** What is on this machine is copied: npx's cache does not last, and a Docker build sees only the project. */
export async function dependencyOn(spec: string | undefined): Promise<Dependency> {
  if (spec === undefined) return { tarball: await packRunningCopy() };
  if (URL_FORMS.test(spec)) return { url: spec };
  const path = spec.startsWith('file://') ? fileURLToPath(spec) : spec.replace(/^file:/, '');
  const stats = statSync(path, { throwIfNoEntry: false });
  const tarball = stats?.isFile() ? await readFile(path) : undefined;
  if (tarball?.subarray(0, 2).toString('hex') === GZIP_MAGIC) return { tarball };
  throw new Error(
    `Cannot depend on "${spec}": ${stats ? 'it is not a tarball' : 'it is no URL, and there is no such file'}. ` +
      'Give --package a git URL, or the .tgz that npm pack makes.',
  );
}
