import { readdirSync, statSync } from 'node:fs';

function stampOf(path: string): string {
  try {
    const stats = statSync(path);
    // An editor's hidden swap file is no change to its folder.
    if (stats.isDirectory())
      return readdirSync(path)
        .filter((name) => !name.startsWith('.'))
        .join('/');
    return [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
  } catch {
    return 'unreadable';
  }
}

/**
 * Files and folders as they were just before they were read. Comparing these misses no edit made during a load,
 * and works where file events do not: across an editor's rename, and on a container's mount.
 */
export class FileStamps {
  readonly #stamps = new Map<string, string>();
  #lastSeen = '';

  get paths(): string[] {
    return [...this.#stamps.keys()];
  }

  note(path: string): void {
    if (!this.#stamps.has(path)) this.#stamps.set(path, stampOf(path));
  }

  clear(): void {
    this.#stamps.clear();
  }

  /** True once something has changed, and has then kept still between two calls, so that no half-saved file is read. */
  haveSettledOnChange(): boolean {
    const [before, now] = [this.#lastSeen, this.paths.map(stampOf).join(' ')];
    this.#lastSeen = now;
    return now === before && now !== [...this.#stamps.values()].join(' ');
  }
}
