import type { Services } from '../client/services.ts';
import { MAX_EVENT_MESSAGE_BYTES } from '../client/event-recorder.ts';
import type { Cache } from '../cache/cache.ts';
import { listPages } from '../cache/listing.ts';
import type { Change } from '../cache/store.ts';
import { clone } from '../base/json.ts';
import { controllerOf, keyOf, refOfKey, type KubeObject } from '../api/object.ts';
import { InvalidObjectError, typed } from '../api/validation.ts';
import { sleep } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import { truncate } from '../base/truncate.ts';
import type { Pass, SyncResult } from '../engine/syncer/pass.ts';
import type { ObjectDefinition } from './definition.ts';
import { holdsFinalizer } from '../reconcile/finalizer.ts';
import type { ObjectOwner } from '../reconcile/object-context.ts';
import { ObjectPass } from '../reconcile/object-pass.ts';
import { Runner, type RunnerSettings } from './runner.ts';
import { keysOfTargets, mappingsOf, type Mapping } from './targets.ts';

const STRAY_SEARCH_RETRY_MS = 30_000;

/** Runs a controller of one kind, with a key for each object. */
export class ObjectRunner extends Runner<ObjectDefinition> implements ObjectOwner {
  readonly cache: Cache;
  /** Keys of objects that hold our finalizer and have left the cache's selectors. Their passes read from the server. */
  readonly strays = new Set<string>();
  readonly #mappings: ReadonlyMap<Cache, readonly Mapping[]>;
  /** Keys that have lost a child, perhaps to the collector, since their object was last known to be alive. */
  readonly #bereaved = new Set<string>();
  /** When a key entered or left the selectors. It looked deleted on the way, and so lost its grace stamps. */
  readonly #crossedAtMs = new Map<string, number>();
  #straySearch: AbortController | undefined;

  constructor(definition: ObjectDefinition, services: Services, settings: RunnerSettings) {
    super(definition, services, settings);
    this.cache = services.caches.obtain(definition.kind);
    this.#mappings = new Map(
      this.group.caches.map((cache) => [
        cache,
        mappingsOf(definition, this.group, cache, services.runtime.logger),
      ]),
    );
  }

  hasDeleted({ metadata }: KubeObject): boolean {
    return this.cache.reflectorFor(metadata.namespace)?.store.awaitsDeletion(metadata.uid) === true;
  }

  /** A filter that throws lets the object through, so that its pass fails and the fault is seen. */
  passesFilter(object: KubeObject): boolean {
    try {
      return !this.definition.filter || this.definition.filter(typed(this.definition.kind, clone(object)));
    } catch {
      return true;
    }
  }

  dismissStray(key: string): void {
    this.strays.delete(key);
    // Removing the key would abort the very pass that is ending, which does it no harm.
    if (!this.cache.get(refOfKey(key))) this.remove(key);
  }

  onReassign(): void {
    this.#searchForStrays();
  }

  override heldSinceMs(key: string): number {
    return Math.max(super.heldSinceMs(key), this.#crossedAtMs.get(key) ?? -Infinity);
  }

  override resync(): void {
    super.resync();
    this.#searchForStrays();
  }

  override disconnect(): void {
    super.disconnect();
    this.#straySearch?.abort();
  }

  protected override remove(key: string): void {
    this.#crossedAtMs.delete(key);
    super.remove(key);
  }

  protected sync(pass: Pass): Promise<SyncResult> {
    return this.#bereaved.has(pass.key) ? this.#syncIfAlive(pass) : new ObjectPass(this, pass).run();
  }

  protected override release(key: string): void {
    super.release(key);
    this.#bereaved.delete(key);
  }

  protected *keys(): Iterable<string> {
    for (const key of this.cache.keys()) if (!this.definition.filter || this.wants(key)) yield key;
  }

  protected wants(key: string): boolean {
    const object = this.cache.get(refOfKey(key));
    return object
      ? holdsFinalizer(this.definition, object) || this.passesFilter(object)
      : this.strays.has(key);
  }

  protected onChange(cache: Cache, change: Change): void {
    if (cache === this.cache) this.#onOwnChange(change);
    const mappings = this.#mappings.get(cache) ?? [];
    if (mappings.length === 0) return;
    const states =
      change.previous && change.previous !== change.object
        ? [change.previous, change.object]
        : [change.object];
    const keys = new Set(mappings.flatMap((mapping) => states.flatMap(mapping)));
    if (cache === this.cache) keys.delete(keyOf(change.object.metadata));
    const ownerUid = change.type === 'deleted' ? controllerOf(change.object)?.uid : undefined;
    for (const key of keys) {
      if (ownerUid && this.cache.get(refOfKey(key))?.metadata.uid === ownerUid) this.#bereaved.add(key);
      this.wakeFor(key, cache, change);
    }
  }

  protected followSources(): void {
    this.#searchForStrays();
    for (const entry of this.definition.watches ?? []) {
      if (!('source' in entry)) continue;
      this.follow(entry.source, (targets) => {
        for (const key of keysOfTargets(this.definition.kind, targets))
          if (this.wants(key)) this.wake(key, 'source');
      });
    }
  }

  protected override reportFailure(key: string, error: unknown, willRetry: boolean): void {
    const object = this.cache.get(refOfKey(key));
    if (!object) return;
    const verdict = willRetry ? ' (will retry)' : ' (will not retry)';
    const message = truncate(messageOf(error), MAX_EVENT_MESSAGE_BYTES - verdict.length) + verdict;
    const reason = error instanceof InvalidObjectError ? 'InvalidSpec' : 'ReconcileFailed';
    this.services.events.record(this.name, object, { type: 'Warning', reason, message });
  }

  protected override reportOverdue(key: string, timeoutMs: number): void {
    const object = this.cache.get(refOfKey(key));
    const message = `The pass ran past its time-out of ${timeoutMs / 1_000} s, and has not ended. It keeps its worker until it does: give ctx.signal to whatever it awaits.`;
    if (object)
      this.services.events.record(this.name, object, { type: 'Warning', reason: 'ReconcileFailed', message });
  }

  /**
   * A child's deletion can be heard of before its owner's. Making the child again would then race the collector
   * for as long as the owner's watch lags, so the server is asked. If the owner is leaving, its watch will say so.
   */
  async #syncIfAlive(pass: Pass): Promise<SyncResult> {
    const { kind } = this.definition;
    const cached = this.cache.get(refOfKey(pass.key))?.metadata;
    if (cached && !cached.deletionTimestamp && !kind.cache?.listWatch) {
      const live = (await this.services.reader.live(pass, kind, cached))?.metadata;
      if (live?.uid !== cached.uid || live.deletionTimestamp) return undefined;
    }
    this.#bereaved.delete(pass.key);
    return new ObjectPass(this, pass).run();
  }

  #onOwnChange(change: Change): void {
    const { type, object, previous } = change;
    const key = keyOf(object.metadata);
    if (type === 'deleted') {
      this.remove(key);
      // Leaving a selector looks like a deletion, and only the server can tell them apart.
      if (this.cache.isSelective && holdsFinalizer(this.definition, object)) this.#addStray(key);
      return;
    }
    if (this.strays.delete(key)) this.remove(key);
    if (type === 'added' && this.cache.isSelective) this.#noteCrossing(key);
    this.wakeFor(
      key,
      this.cache,
      change,
      object.metadata.generation !== previous?.metadata.generation || !previous,
    );
  }

  #noteCrossing(key: string): void {
    this.#crossedAtMs.set(key, this.services.runtime.clock.monotonicMs());
  }

  #addStray(key: string): void {
    if (!this.strays.has(key)) this.#noteCrossing(key);
    this.strays.add(key);
    this.engine.signal([key], { cause: 'unmatched' });
  }

  /** An object that left the selectors while no replica was watching shows only in a list without them. */
  #searchForStrays(): void {
    const { kind, finalize } = this.definition;
    if (
      !finalize ||
      !this.cache.isSelective ||
      kind.cache?.listWatch ||
      !this.engine.state.startsWith('running')
    )
      return;
    const { cluster, runtime } = this.services;
    this.#straySearch?.abort();
    const { signal } = (this.#straySearch = new AbortController());
    const check = (object: KubeObject): void => {
      if (holdsFinalizer(this.definition, object) && !this.cache.get(object.metadata))
        this.#addStray(keyOf(object.metadata));
    };
    const search = async (): Promise<void> => {
      try {
        for (const { scope } of this.cache.reflectors) {
          await listPages(
            cluster,
            { type: kind, namespace: scope.namespace, metadataOnly: true, signal },
            check,
          );
        }
      } catch (error) {
        if (signal.aborted) return;
        runtime.logger.warn('Cannot look for objects that left the selector, and will try again', {
          controller: this.name,
          error: messageOf(error),
        });
        await sleep(runtime.clock, STRAY_SEARCH_RETRY_MS, signal).then(search, () => undefined);
      }
    };
    void search();
  }
}
