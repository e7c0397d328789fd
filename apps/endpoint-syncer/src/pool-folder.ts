import { open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';

/** Where each pool's configuration is kept, by the pool's name. Calls for one name must not overlap. */
export interface PoolStore {
  names(): Promise<string[]>;
  read(name: string): Promise<string | undefined>;
  /** A reader sees the old text or the new, and never a part. */
  write(name: string, text: string): Promise<void>;
  remove(name: string): Promise<void>;
}

/** Other files in the folder are left alone. A draft that a crash left counts, so that the sweep removes it. */
const POOL_FILE = /^pool\.([^.]+)\.(?:yaml|draft)$/;

/** The folder that Traefik's file provider watches. */
export function poolFolder(folder: string): PoolStore {
  // Traefik goes by the extension, and does not read a draft.
  const pathOf = (name: string, extension: 'yaml' | 'draft'): string =>
    join(folder, `pool.${name}.${extension}`);
  return {
    names: async () => (await readdir(folder)).flatMap((file) => POOL_FILE.exec(file)?.[1] ?? []),

    read: (name) =>
      readFile(pathOf(name, 'yaml'), 'utf8').catch((error: NodeJS.ErrnoException) => {
        if (error.code !== 'ENOENT') throw error;
        return undefined;
      }),

    async write(name, text) {
      const draft = await open(pathOf(name, 'draft'), 'w');
      try {
        await draft.writeFile(text);
        await draft.sync();
      } finally {
        await draft.close();
      }
      await rename(pathOf(name, 'draft'), pathOf(name, 'yaml'));
    },

    async remove(name) {
      await rm(pathOf(name, 'draft'), { force: true });
      await rm(pathOf(name, 'yaml'), { force: true });
    },
  };
}
