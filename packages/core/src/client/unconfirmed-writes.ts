import { ensure } from '../base/maps.ts';
import type { Store } from '../cache/store.ts';

interface UnconfirmedWrite {
  /** A version that the server had reached after the write. The key's next read asks for it. */
  version?: string;
}

/** Writes that got no answer, or one that no cache can hold. Until the watch is past one, its key reads that kind from the server. */
export class UnconfirmedWrites {
  readonly #byKey = new Map<string, Map<Store, UnconfirmedWrite>>();

  record(key: string, stores: readonly Store[]): void {
    for (const store of stores)
      ensure(this.#byKey, key, () => new Map<Store, UnconfirmedWrite>()).set(store, {});
  }

  has(key: string): boolean {
    return this.#byKey.has(key);
  }

  /** The key's write that this store may still lack. */
  missingFrom(store: Store, key: string): UnconfirmedWrite | undefined {
    const writes = this.#byKey.get(key);
    const write = writes?.get(store);
    if (!writes || write?.version === undefined || !store.hasSeen(write.version)) return write;
    writes.delete(store);
    if (writes.size === 0) this.#byKey.delete(key);
    return undefined;
  }

  forget(key: string): void {
    this.#byKey.delete(key);
  }
}
