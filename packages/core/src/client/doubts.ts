import { ensure } from '../base/ensure.ts';
import type { Store } from '../cache/store.ts';

interface Doubt {
  /** A version that the server had reached after the write. Asked for at the next read. */
  version?: string;
}

/** After a write whose outcome is unknown, its key reads that kind from the server until the watch is past it. */
export class Doubts {
  readonly #byKey = new Map<string, Map<Store, Doubt>>();

  raise(key: string, stores: readonly Store[]): void {
    for (const store of stores) ensure(this.#byKey, key, () => new Map<Store, Doubt>()).set(store, {});
  }

  /** The key's doubt about a store, while it stands. */
  about(key: string, store: Store): Doubt | undefined {
    const doubts = this.#byKey.get(key);
    const doubt = doubts?.get(store);
    if (!doubts || doubt?.version === undefined || !store.hasSeen(doubt.version)) return doubt;
    doubts.delete(store);
    if (doubts.size === 0) this.#byKey.delete(key);
    return undefined;
  }

  forget(key: string): void {
    this.#byKey.delete(key);
  }
}
