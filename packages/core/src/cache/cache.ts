import { Subject, type Unsubscribable } from 'rxjs';
import { isSelective, isTrimmed } from '../api/cached.ts';
import type { Cluster } from '../api/cluster.ts';
import { fieldSelectorOf } from '../api/field-selector.ts';
import { keyOf, type KubeObject, type Ref } from '../api/object.ts';
import { isSameType, type CacheSettings, type Resource } from '../api/resource.ts';
import { labelSelectorOf } from '../api/selector.ts';
import { deferred } from '../base/deferred.ts';
import { clone } from '../base/json.ts';
import type { Indexer } from './indexed-objects.ts';
import { ingester, type EntriesToKeep, type Ingest } from './ingest.ts';
import type { WatchedNamespaces } from './namespaces.ts';
import { Packer } from './packer.ts';
import { Reflector, type ReflectorNews, type WatchEnvironment } from './reflector.ts';
import type { Change, Store } from './store.ts';

export interface CacheEnvironment extends WatchEnvironment {
  readonly cluster: Cluster;
  readonly namespaces: WatchedNamespaces;
  readonly entriesToKeep: EntriesToKeep;
}

/** What has become of one of a cache's watches. `left` is for a namespace that is watched no more. */
export interface CacheNews {
  readonly type: ReflectorNews | 'left';
  readonly reflector: Reflector;
}

const SCOPE_SETTINGS = [
  'labelSelector',
  'fieldSelector',
  'transform',
  'listWatch',
] as const satisfies (keyof CacheSettings)[];

/** Makes the test of whether a label selector and a field selector both pick a whole object. Either may be absent. */
export function matcherOf(
  selectors?: Pick<CacheSettings, 'labelSelector' | 'fieldSelector'>,
): (object: KubeObject) => boolean {
  const labels = labelSelectorOf(selectors?.labelSelector);
  const fields = fieldSelectorOf(selectors?.fieldSelector, { isForServer: true });
  return (object) => labels?.matches(object) !== false && fields?.matches(object) !== false;
}

/** The objects of one kind and scope. What it hands out is its own: copy it before a user sees it. */
export class Cache {
  readonly kind: Resource;
  readonly changes = new Subject<Change>();
  readonly news = new Subject<CacheNews>();
  readonly ingest: Ingest;
  /** Whether it holds less than whole objects. */
  readonly isTrimmed: boolean;
  /** Whether an object can exist and be missing from it. */
  readonly isSelective: boolean;
  readonly selects: (object: KubeObject) => boolean;
  /** Set once every watch has listed, but for those in namespaces that are forbidden. */
  hasSynced = false;
  readonly #environment: CacheEnvironment;
  /** By namespace, or one under `undefined` for all. */
  readonly #reflectors = new Map<string | undefined, Reflector>();
  /** Whether its namespaces come and go with a selector. */
  readonly #isDynamic: boolean;
  /** Absent where the objects come from a user's code, and so may hold what JSON cannot. */
  readonly #packer: Packer | undefined;
  /** The indexes that call users' code, which every store has from its start. */
  readonly #indexers = new Set<Indexer>();
  readonly #synced = deferred();
  #state: 'new' | 'running' | 'stopped' = 'new';
  #following: Unsubscribable | undefined;

  constructor(kind: Resource, environment: CacheEnvironment) {
    const { runtime, namespaces, entriesToKeep } = environment;
    this.kind = kind;
    this.#environment = environment;
    this.ingest = ingester(kind.cache, entriesToKeep, runtime.logger);
    this.#packer = (kind.cache?.transform ?? kind.cache?.listWatch) ? undefined : new Packer();
    this.isTrimmed = isTrimmed(kind.cache);
    this.isSelective = isSelective(kind.cache);
    this.selects = matcherOf(kind.cache);
    this.#isDynamic = namespaces.isDynamic && kind.scope === 'Namespaced';
    if (!this.#isDynamic) for (const namespace of namespaces.of(kind)) this.#add(namespace);
  }

  get reflectors(): Reflector[] {
    return [...this.#reflectors.values()];
  }

  /** Whether its objects have a namespace where the kind says that they have none, or the other way round. */
  get hasWrongScope(): boolean {
    for (const reflector of this.#reflectors.values()) if (reflector.hasWrongScope) return true;
    return false;
  }

  /** Whether `kind` asks for just this cache. Indexes make no difference. */
  serves(kind: Resource): boolean {
    const [ours, theirs] = [this.kind.cache, kind.cache];
    return (
      isSameType(this.kind, kind) &&
      (ours?.metadataOnly ?? false) === (theirs?.metadataOnly ?? false) &&
      SCOPE_SETTINGS.every((setting) => ours?.[setting] === theirs?.[setting])
    );
  }

  /** Resolves once it has synced, whoever starts it. */
  get synced(): Promise<void> {
    return this.#synced.promise;
  }

  /** Starts it, if it has not started, and resolves once it has synced. */
  sync(): Promise<void> {
    if (this.#state !== 'new') return this.synced;
    this.#state = 'running';
    if (this.#isDynamic) void this.#followNamespaces();
    for (const reflector of this.#reflectors.values()) reflector.start();
    return this.synced;
  }

  /** Keeps these indexes up to date from now on, so that no query has to build one. Resolves once they are complete. */
  async addIndexes(indexers: readonly Indexer[]): Promise<void> {
    for (const indexer of indexers) this.#indexers.add(indexer);
    await Promise.all(
      indexers.flatMap((indexer) => this.reflectors.flatMap((each) => each.pacer.addIndex(indexer) ?? [])),
    );
  }

  /** It cannot be started again. */
  stop(): void {
    this.#state = 'stopped';
    this.#following?.unsubscribe();
    for (const reflector of this.#reflectors.values()) reflector.stop();
  }

  /** Why it cannot be trusted. A namespace that is forbidden, or has only just joined, is no fault of the whole. */
  problems(): string[] {
    if (this.#isDynamic && !this.#following)
      return [
        `the cache of ${this.kind.kind} waits for the namespaces`,
        ...this.#environment.namespaces.problems(),
      ];
    return this.reflectors
      .filter((reflector) => !this.isLeftOut(reflector) && (!this.hasSynced || reflector.hasListed))
      .flatMap((reflector) => reflector.problem() ?? []);
  }

  /** Whether a watch is forbidden, and must not hold up those of other namespaces. */
  isLeftOut(reflector: Reflector | undefined): boolean {
    if (!reflector?.isForbidden) return false;
    return this.#isDynamic || this.reflectors.some((other) => !other.isForbidden);
  }

  reflectorFor(namespace: string | undefined): Reflector | undefined {
    return this.#reflectors.get(undefined) ?? this.#reflectors.get(namespace);
  }

  /** The stores that hold a namespace, or all of them. `undefined` unless every one has synced and is followed. */
  storesFor(namespace: string | undefined): Store[] | undefined {
    if (namespace === undefined) {
      const { reflectors } = this;
      const isWhole =
        (this.hasSynced || !this.#isDynamic) &&
        reflectors.every((reflector) => reflector.hasListed && !this.isLeftOut(reflector));
      return isWhole ? reflectors.map(({ store }) => store) : undefined;
    }
    const reflector = this.reflectorFor(namespace);
    return reflector?.hasListed && !this.isLeftOut(reflector) ? [reflector.store] : undefined;
  }

  /** Pass `key` if you have it: building the string again makes the lookup slower. */
  get(ref: Ref, key = keyOf(ref)): KubeObject | undefined {
    return this.reflectorFor(ref.namespace)?.store.objects.all.get(key);
  }

  *objects(): Iterable<KubeObject> {
    for (const { store } of this.#reflectors.values()) yield* store.objects.all.values();
  }

  *keys(): Iterable<string> {
    for (const { store } of this.#reflectors.values()) yield* store.objects.all.keys();
  }

  /** Shows readers the response to one of our own writes, until the watch has caught up with it. */
  recordWrite(answer: KubeObject): void {
    const { metadata } = answer;
    const store = this.reflectorFor(metadata.namespace)?.store;
    if (!store || store.hasSeen(metadata.resourceVersion)) return;
    store.recordWrite(
      keyOf(metadata),
      metadata.resourceVersion,
      this.selects(answer) ? this.ingest(detach(answer)) : undefined,
    );
  }

  recordDeletion(ref: Ref, uid: string): void {
    this.reflectorFor(ref.namespace)?.store.recordDeletion(keyOf(ref), uid);
  }

  async #followNamespaces(): Promise<void> {
    const { namespaces } = this.#environment;
    await namespaces.sync();
    if (this.#state !== 'running') return;
    this.#following = namespaces.changes.subscribe(({ name, hasJoined }) => {
      const reflector = this.#reflectors.get(name);
      if (hasJoined && !reflector) this.#add(name).start();
      if (hasJoined || !reflector) return;
      this.#reflectors.delete(name);
      reflector.stop();
      this.#report({ type: 'left', reflector });
    });
    for (const namespace of namespaces.of(this.kind)) this.#add(namespace).start();
    this.#checkSynced();
  }

  #add(namespace: string | undefined): Reflector {
    const { labelSelector, fieldSelector, metadataOnly, listWatch } = this.kind.cache ?? {};
    const reflector: Reflector = new Reflector({
      ...this.#environment,
      source: listWatch ?? this.#environment.cluster,
      scope: { type: this.kind, namespace, labelSelector, fieldSelector, metadataOnly },
      isOptional: this.kind.optional === true,
      isLeftOut: () => this.isLeftOut(reflector),
      ingest: this.ingest,
      packer: this.#packer,
      changes: this.changes,
      onNews: (type) => {
        this.#report({ type, reflector });
      },
    });
    for (const indexer of this.#indexers) reflector.store.objects.addIndex(indexer);
    this.#reflectors.set(namespace, reflector);
    return reflector;
  }

  #report(news: CacheNews): void {
    this.#checkSynced();
    this.news.next(news);
  }

  #checkSynced(): void {
    if (this.hasSynced) return;
    for (const reflector of this.#reflectors.values())
      if (!reflector.hasListed && !this.isLeftOut(reflector)) return;
    this.hasSynced = true;
    this.#synced.resolve();
  }
}

/** A copy that the writer cannot change. `managedFields` is shared, since the cache keeps only text of it. */
function detach(object: KubeObject): KubeObject {
  const { managedFields, ...metadata } = object.metadata;
  const copy: KubeObject = clone({ ...object, metadata });
  copy.metadata.managedFields = managedFields;
  return copy;
}
