import { ensure } from '../base/ensure.ts';
import type { Change, Store } from '../cache/store.ts';

/** Proof that one of a key's own writes made a version of an object, or ended it. */
export interface Authorship {
  readonly uid: string;
  /** Absent for a deletion. */
  readonly version?: string | undefined;
  /** The version that it was made from. Absent for a creation. */
  readonly base?: string | undefined;
}

interface Expected extends Authorship {
  readonly store: Store;
}

interface Held {
  readonly store: Store;
  readonly change: Change;
  readonly wake: () => void;
}

interface KeyEchoes {
  writesInFlight: number;
  expected: Expected[];
  /** Changes that came while a write was in flight. Its answer may show them to be echoes. */
  readonly held: Held[];
}

function isEcho({ uid, version, base }: Authorship, { type, object, previous }: Change): boolean {
  if (object.metadata.uid !== uid) return false;
  if (version === undefined) return type === 'deleted';
  return object.metadata.resourceVersion === version && previous?.metadata.resourceVersion === base;
}

function isOutstanding({ store, uid, version }: Expected): boolean {
  return version === undefined ? store.awaitsDeletion(uid) : !store.hasSeen(version);
}

/** Keeps a key from being woken by its own writes. Whatever is in doubt wakes it. */
export class Echoes {
  readonly #byKey = new Map<string, KeyEchoes>();

  beginWrite(key: string): void {
    ensure(this.#byKey, key, () => ({ writesInFlight: 0, expected: [], held: [] })).writesInFlight++;
  }

  /** `stores` are those that may report the write to this key. */
  endWrite(key: string, authorship: Authorship | undefined, stores: readonly Store[]): void {
    const echoes = this.#byKey.get(key);
    if (!echoes) return;
    if (authorship) echoes.expected.push(...stores.map((store) => ({ ...authorship, store })));
    if (--echoes.writesInFlight > 0) return;
    for (const { store, change, wake } of echoes.held.splice(0))
      if (!this.#consume(echoes, store, change)) wake();
    echoes.expected = echoes.expected.filter(isOutstanding);
    this.#tidy(key, echoes);
  }

  /** Calls `wake`, now or when the key's writes have been answered, unless the change is an echo. */
  wakeUnlessEcho(key: string, store: Store, change: Change, wake: () => void): void {
    const echoes = this.#byKey.get(key);
    if (echoes && this.#consume(echoes, store, change)) this.#tidy(key, echoes);
    else if (echoes && echoes.writesInFlight > 0) echoes.held.push({ store, change, wake });
    else wake();
  }

  forget(key: string): void {
    const echoes = this.#byKey.get(key);
    if (!echoes) return;
    echoes.expected = [];
    this.#tidy(key, echoes);
  }

  #consume({ expected }: KeyEchoes, store: Store, change: Change): boolean {
    const index = expected.findIndex((candidate) => candidate.store === store && isEcho(candidate, change));
    if (index >= 0) expected.splice(index, 1);
    return index >= 0;
  }

  #tidy(key: string, { writesInFlight, expected }: KeyEchoes): void {
    if (writesInFlight + expected.length === 0) this.#byKey.delete(key);
  }
}
