import type { Subject } from 'rxjs';
import type { KubeObject } from '../api/object.ts';
import { Backlog } from '../base/backlog.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Indexer } from './indexed-objects.ts';
import { cacheCodeOf } from './paced-source.ts';
import type { Change, Store } from './store.ts';

/** Runs users' indexers and subscribers over a whole store or list, in as many turns of the event loop as they need. */
export class ListPacer {
  /** The changes that a list has made to the store, and that subscribers have yet to get. */
  readonly unannounced = new Set<Change>();
  readonly #kind: string;
  readonly #store: Store;
  readonly #indexing: Backlog;
  readonly #announcing: Backlog;

  constructor(kind: string, store: Store, runtime: Runtime) {
    this.#kind = kind;
    this.#store = store;
    this.#indexing = new Backlog(runtime);
    this.#announcing = new Backlog(runtime);
  }

  /** Builds an index of what is stored. The promise is for the end of that. */
  addIndex(indexer: Indexer): Promise<void> | undefined {
    const { objects } = this.#store;
    for (const key of objects.addIndex(indexer))
      this.#indexing.run(cacheCodeOf(this.#kind, objects.all.get(key)), () => objects.index(indexer, key));
    return this.#indexing.whenEmpty();
  }

  /** A list replaces the store in one step, so the indexers run before that. */
  prepareIndexes(listed: ReadonlyMap<string, KubeObject>, signal: AbortSignal): Promise<void> | undefined {
    const { objects } = this.#store;
    for (const [key, object] of listed) {
      if (objects.all.get(key) === object) continue;
      this.#indexing.run(cacheCodeOf(this.#kind, object), () => {
        if (!signal.aborted) objects.prepare(object);
      });
    }
    return this.#indexing.whenEmpty();
  }

  announce(made: readonly Change[], changes: Subject<Change>): void {
    for (const change of made) this.unannounced.add(change);
    for (const change of made) {
      this.#announcing.run(cacheCodeOf(this.#kind, change.object), () => {
        changes.next(change);
        this.unannounced.delete(change);
      });
    }
  }

  /** Calls `next` once the subscribers have every change so far. */
  afterAnnouncing(next: () => void): void {
    this.#announcing.run(cacheCodeOf(this.#kind), next);
  }

  whenAnnounced(): Promise<void> | undefined {
    return this.#announcing.whenEmpty();
  }

  stop(): void {
    this.#indexing.clear();
    // Subscribers must agree with the store before they hear that its namespace has left.
    this.#announcing.flush();
  }
}
