import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { Refusal } from './gate.ts';

type Files = ReadonlyMap<string, Uint8Array>;

/** Where the build puts the dashboard, beside the bundled code. */
const BUILT = new URL('dashboard/', import.meta.url);
/** A checkout has no such folder, and bundles the page when it is first asked for. */
const BUNDLER = new URL('../../../../apps/dashboard/bundle.ts', import.meta.url);

const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};

async function load(): Promise<Files> {
  if (existsSync(BUILT)) {
    const read = async (name: string) => [name, await readFile(new URL(name, BUILT))] as const;
    return new Map(await Promise.all((await readdir(BUILT)).map(read)));
  }
  if (!existsSync(BUNDLER)) {
    throw new Refusal(404, 'The dashboard is missing. Copy kubeactor/dist/dashboard to beside your bundle.');
  }
  const { bundleDashboard } = (await import(BUNDLER.href)) as { bundleDashboard: () => Promise<Files> };
  return bundleDashboard();
}

let files: Promise<Files> | undefined;

/** Names are looked up, never joined to a folder, so none can reach another file. */
export async function asset(name: string): Promise<{ type: string; body: Uint8Array } | undefined> {
  files ??= load().catch((error: unknown) => {
    files = undefined;
    throw error;
  });
  const body = (await files).get(name);
  return body && { type: TYPES[extname(name)] ?? 'text/plain', body };
}
