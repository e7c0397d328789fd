import { extname } from 'node:path';

type Files = ReadonlyMap<string, Uint8Array>;

const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};

async function load(): Promise<Files> {
  return (await import('./page-files.ts')).pageFiles();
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
