import { keyOf, type KubeObject } from '../../../api/object.ts';
import { apiVersionOf, isSameType, type Resource, type ResourceType } from '../../../api/resource.ts';
import { deleteFrom, ensure } from '../../../base/maps.ts';
import type { Cache } from '../../../cache/cache.ts';
import type { Change, Store } from '../../../cache/store.ts';
import type { ReadTarget, TrackedRead } from './tracked-read.ts';
import type { Tracker } from './tracker.ts';

/** Who makes a tracked read, and on which cluster. */
export interface TrackingSource {
  readonly key: string;
  /** Returns a token for the reconcile, or nothing once that has ended. */
  readonly pass: () => object | undefined;
  readonly signal: AbortSignal | undefined;
  readonly caches: readonly Cache[];
  readonly tracker: Tracker;
  readonly clusterName: string | undefined;
  /** Whether the caller has asked for the server's own word. */
  readonly isLive: boolean;
}

interface Dependency {
  readonly pass: object;
  readonly description: string;
  /** The part of the description between the kind and the cluster. */
  readonly what: string;
  readonly clusterName: string | undefined;
  readonly tracker: Tracker;
  readonly read: TrackedRead;
}

/** Such as `default/tls`, or `in default with app=web`. */
function describe({ ref, search }: ReadTarget): string {
  const selectors = [
    search?.labelSelector?.text,
    search?.fieldSelector?.text,
    search?.index && `index ${search.index.value}`,
  ];
  const terms = selectors.filter(Boolean).join(', ');
  return ref ? keyOf(ref) : `in ${search.namespace ?? 'all namespaces'}${terms && ` with ${terms}`}`;
}

/** The tracked reads of one controller's keys. Each lasts until a reconcile of its key succeeds without making it. */
export class Dependencies {
  /** By key, and then by what was read. Reads of one thing that overlap in time are each kept. */
  readonly #byKey = new Map<string, Map<string, Dependency[]>>();
  readonly #wake: (key: string, description: string, cache: Cache, change?: Change) => void;

  constructor(wake: (key: string, description: string, cache: Cache, change?: Change) => void) {
    this.#wake = wake;
  }

  /** Makes a read, and enqueues the key when its result changes. `run` is told whether it must ask the server. */
  async track(
    { key, pass: currentPass, signal, caches, tracker, clusterName, isLive: mustAsk }: TrackingSource,
    kind: Resource,
    target: ReadTarget,
    run: (isLive: boolean) => Promise<KubeObject[]>,
  ): Promise<KubeObject[]> {
    const what = describe(target);
    const description = `${kind.kind} ${what}${clusterName ? ` on ${clusterName}` : ''}`;
    // The read outlives the reconcile. A closure made here would keep it, and through `kept` every earlier one.
    const onStale = this.#wake.bind(undefined, key, description);
    const { read, isLive } = await tracker.begin(caches, kind, target, signal, onStale);
    const pass = currentPass();
    const id = `${apiVersionOf(kind)} ${description}`;
    const earlier = this.#byKey.get(key)?.get(id) ?? [];
    const isSameRead = (other: Dependency): boolean =>
      other.read.cache === read.cache &&
      other.read.target.search?.index?.indexer === target.search?.index?.indexer;
    // The last result will do while its watch works, since any change to it enqueues the key.
    const mayReuse = isLive && !mustAsk && read.cache.reflectors.every(({ failure }) => !failure);
    const kept = mayReuse && earlier.findLast((other) => isSameRead(other) && other.read.kept?.kind === kind);
    const answer = async (): Promise<KubeObject[]> =>
      (kept ? kept.read.kept?.objects : undefined) ?? run(isLive);
    // The same read earlier in this reconcile is no newer than this one, so it already enqueues the key for every change.
    if (!pass || earlier.some((other) => other.pass === pass && other.read.isAnswered && isSameRead(other))) {
      tracker.end(read);
      return answer();
    }
    const dependencies = ensure(this.#byKey, key, () => new Map<string, Dependency[]>());
    dependencies.set(id, [...earlier, { pass, description, what, clusterName, tracker, read }]);
    try {
      const objects = await answer();
      if (isLive && !mustAsk) tracker.keep(read, kind, objects);
      read.answered(objects);
      this.#drop(key, id, (other) => other.pass !== pass);
      return objects;
    } catch (error) {
      this.#drop(key, id, (other) => other.read === read);
      throw error;
    }
  }

  /** For a reconcile that has succeeded: ends the key's reads that it did not make. */
  keepOnly(key: string, pass: object | undefined): void {
    for (const id of this.#byKey.get(key)?.keys() ?? []) this.#drop(key, id, (other) => other.pass !== pass);
  }

  forget(key: string): void {
    this.keepOnly(key, undefined);
  }

  clear(): void {
    for (const key of this.#byKey.keys()) this.forget(key);
  }

  /** What the key tracks, in order. `undefined` if nothing. */
  describe(key: string): string[] | undefined {
    const dependencies = this.#byKey.get(key);
    return dependencies && [...new Set(this.#all(key).map(({ description }) => description))].sort();
  }

  /** One read of each thing that the key tracks. */
  of(key: string): Pick<Dependency, 'what' | 'clusterName' | 'read'>[] {
    return [...(this.#byKey.get(key)?.values() ?? [])].flatMap((reads) => reads.slice(-1));
  }

  /** The stores through which a key's own write may come back to it. */
  storesOf(key: string, tracker: Tracker, type: ResourceType, namespace: string | undefined): Store[] {
    if (!this.#byKey.has(key)) return [];
    return this.#all(key).flatMap(({ read: { cache }, tracker: its }) =>
      its === tracker && isSameType(cache.kind, type) ? (cache.reflectorFor(namespace)?.store ?? []) : [],
    );
  }

  #all(key: string): Dependency[] {
    return [...(this.#byKey.get(key)?.values() ?? [])].flat();
  }

  #drop(key: string, id: string, isOver: (dependency: Dependency) => boolean): void {
    const dependencies = this.#byKey.get(key);
    const before = dependencies?.get(id) ?? [];
    for (const { tracker, read } of before.filter(isOver)) tracker.end(read);
    const kept = before.filter((dependency) => !isOver(dependency));
    if (kept.length > 0) dependencies?.set(id, kept);
    else deleteFrom(this.#byKey, key, id);
  }
}
