import { Observable } from 'rxjs';
import type { KubeObject, Ref } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { typed } from '../api/validation.ts';
import { clone } from '../base/json.ts';
import type { Logger } from '../base/logger.ts';
import type { Cache } from './cache.ts';
import { searchCache, searchOf, type Query } from './query.ts';
import type { Change } from './store.ts';

export type InformerChange<T> =
  | { readonly type: 'added' | 'deleted'; readonly object: T }
  | { readonly type: 'updated'; readonly object: T; readonly previous: T };

/** A shared cache of one kind. Everything that it hands out is a copy. */
export interface Informer<T extends KubeObject> {
  /** Each subscriber first gets what is cached, as additions, and then every change. The objects of a namespace that is no longer watched count as deleted. */
  readonly changes: Observable<InformerChange<T>>;
  /** Resolves once the cache is full. Until then it looks empty. */
  readonly synced: Promise<void>;
  get(ref: Ref): T | undefined;
  /** It throws if it spans a namespace that is forbidden. */
  list(query?: Query): T[];
}

export function informerOver(
  cache: Cache,
  kind: Resource,
  synced: Promise<void>,
  logger: Logger,
): Informer<KubeObject> {
  const copy = <T extends KubeObject | undefined>(object: T): T => typed(kind, clone(object));
  const copyOf = ({ type, object, previous }: Change): InformerChange<KubeObject> =>
    type === 'updated'
      ? { type, object: copy(object), previous: copy(previous) }
      : { type, object: copy(object) };
  return {
    changes: new Observable((subscriber) => {
      for (const { store } of cache.reflectors) {
        for (const object of store.allWatched()) subscriber.next(copyOf({ type: 'added', object }));
      }
      subscriber.add(
        cache.news.subscribe(({ type, reflector }) => {
          if (type !== 'left') return;
          for (const object of reflector.store.allWatched())
            subscriber.next({ type: 'deleted', object: copy(object) });
        }),
      );
      // The additions above already show these.
      const shown = new WeakSet(cache.reflectors.flatMap(({ pacer }) => [...pacer.unannounced]));
      return cache.changes.subscribe((change) => {
        if (!shown.has(change)) subscriber.next(copyOf(change));
      });
    }),
    synced,
    get: (ref) => copy(cache.get(kind.scope === 'Cluster' ? { name: ref.name } : ref)),
    list(query = {}) {
      const search = searchOf(query, [kind], logger);
      // Leaving a forbidden namespace out would tell the reader that its objects are gone.
      for (const reflector of cache.reflectors) {
        const isAsked = [undefined, reflector.scope.namespace].includes(search.namespace);
        if (isAsked && cache.isLeftOut(reflector) && reflector.failure) throw reflector.failure;
      }
      return searchCache(cache, search).map((object) => typed(kind, object));
    },
  };
}
