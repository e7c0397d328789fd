import { isSelective, isTrimmed } from '../api/cached.ts';
import type { Cluster } from '../api/cluster.ts';
import { fieldSelectorOf } from '../api/field-selector.ts';
import { keyOf, type KubeObject, type Ref } from '../api/object.ts';
import { isSameType, type CacheSettings, type Resource } from '../api/resource.ts';
import { labelSelectorOf, type Selector } from '../api/selector.ts';
import { clone } from '../base/json.ts';
import { Subject } from '../base/observables.ts';
import type { Runtime } from '../base/runtime.ts';
import { ingester, type EntriesToKeep, type Ingest } from './ingest.ts';
import { Reflector, type WatchTimings } from './reflector.ts';
import type { Change, Store } from './store.ts';

export interface CacheEnvironment {
  readonly runtime: Runtime;
  readonly cluster: Cluster;
  /** Empty for all. */
  readonly namespaces: readonly string[];
  readonly timings: WatchTimings;
  readonly entriesToKeep: EntriesToKeep;
  readonly onDeleted: (uid: string) => void;
}

const SCOPE_SETTINGS = [
  'labelSelector',
  'fieldSelector',
  'transform',
  'listWatch',
] as const satisfies (keyof CacheSettings)[];

/** The objects of one kind and scope. What it hands out is its own: copy it before a user sees it. */
export class Cache {
  readonly kind: Resource;
  readonly changes = new Subject<Change>();
  readonly reflectors: readonly Reflector[];
  readonly ingest: Ingest;
  /** Whether it holds less than whole objects. */
  readonly isTrimmed: boolean;
  /** Whether an object can exist and be missing from it. */
  readonly isSelective: boolean;
  readonly #selectors: readonly Selector[];

  constructor(
    kind: Resource,
    { runtime, cluster, namespaces, timings, entriesToKeep, onDeleted }: CacheEnvironment,
  ) {
    const { labelSelector, fieldSelector, metadataOnly, listWatch } = kind.cache ?? {};
    this.kind = kind;
    this.ingest = ingester(kind.cache, entriesToKeep, runtime.logger);
    this.isTrimmed = isTrimmed(kind.cache);
    this.isSelective = isSelective(kind.cache);
    this.#selectors = [
      labelSelectorOf(labelSelector),
      fieldSelectorOf(fieldSelector, { isForServer: true }),
    ].filter((selector) => selector !== undefined);
    this.reflectors = namespacesOf(kind, namespaces).map(
      (namespace) =>
        new Reflector({
          runtime,
          timings,
          onDeleted,
          source: listWatch ?? cluster,
          scope: { type: kind, namespace, labelSelector, fieldSelector, metadataOnly },
          ingest: this.ingest,
          hasListeners: () => this.changes.observed,
          onChange: (change) => {
            this.changes.next(change);
          },
        }),
    );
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

  /** Starts it, if it has not started, and resolves once it has synced. */
  async sync(): Promise<void> {
    for (const reflector of this.reflectors) reflector.start();
    await Promise.all(this.reflectors.map((reflector) => reflector.synced));
  }

  problems(): string[] {
    return this.reflectors.flatMap((reflector) => reflector.problem() ?? []);
  }

  reflectorFor(namespace: string | undefined): Reflector | undefined {
    return this.reflectors.find(
      ({ scope }) => scope.namespace === undefined || scope.namespace === namespace,
    );
  }

  /** The stores that hold a namespace, or all of them. None, unless every one has synced. */
  storesFor(namespace: string | undefined): Store[] {
    if (namespace !== undefined) {
      const store = this.reflectorFor(namespace)?.store;
      return store?.version === undefined ? [] : [store];
    }
    const stores = this.reflectors.map(({ store }) => store);
    return stores.every((store) => store.version !== undefined) ? stores : [];
  }

  /** Pass `key` if you have it: building the string again makes the lookup slower. */
  get(ref: Ref, key = keyOf(ref)): KubeObject | undefined {
    return this.reflectorFor(ref.namespace)?.store.objects.all.get(key);
  }

  *objects(): Iterable<KubeObject> {
    for (const { store } of this.reflectors) yield* store.objects.all.values();
  }

  /** Whether its objects have a namespace where the kind says that they have none, or the other way round. */
  get hasWrongScope(): boolean {
    return this.reflectors.some((reflector) => reflector.hasWrongScope);
  }

  *keys(): Iterable<string> {
    for (const { store } of this.reflectors) yield* store.objects.all.keys();
  }

  selects(object: KubeObject): boolean {
    return this.#selectors.every((selector) => selector.matches(object));
  }

  /** Shows readers the answer to one of our own writes, until the watch has caught up with it. */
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
}

/** `undefined` stands for all namespaces. */
export function namespacesOf(kind: Resource, namespaces: readonly string[]): readonly (string | undefined)[] {
  return kind.scope === 'Namespaced' && namespaces.length > 0 ? namespaces : [undefined];
}

/** A copy that the writer cannot change. `managedFields` is shared, since the cache keeps none of it. */
function detach(object: KubeObject): KubeObject {
  const { managedFields, ...metadata } = object.metadata;
  const copy: KubeObject = clone({ ...object, metadata });
  copy.metadata.managedFields = managedFields;
  return copy;
}
