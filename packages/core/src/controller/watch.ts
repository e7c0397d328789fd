import type { Subscribable } from 'rxjs';
import type { Query } from '../cache/query.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';

/** Synchronous reads of the kinds that the controller watches. A ref's namespace defaults to the changed object's. */
export interface CacheReads {
  readonly get: <T extends KubeObject, View extends KubeObject>(
    kind: Resource<T, View>,
    ref: Ref,
  ) => View | undefined;
  readonly list: <T extends KubeObject, View extends KubeObject>(
    kind: Resource<T, View>,
    query?: Query,
  ) => View[];
}

/** Objects of the controller's own kind, by ref or as they were read. */
export type Targets = Ref | KubeObject | readonly (Ref | KubeObject)[] | undefined;

export interface KindWatch {
  readonly kind: Resource;
  readonly map: (object: never, reads: CacheReads) => Targets;
}

export interface SourceWatch {
  readonly source: Subscribable<Targets>;
}

export type Watch = KindWatch | SourceWatch;

/** Wakes the objects that `map` names when an object of `kind` changes. It is asked about the old state and the new. */
export function watch<T extends KubeObject, View extends KubeObject>(
  kind: Resource<T, View>,
  map: (object: View, reads: CacheReads) => Targets,
): Watch;
/** Wakes the objects that a source outside the cluster names. */
export function watch(source: Subscribable<Targets>): Watch;
export function watch(from: Resource | Subscribable<Targets>, map?: KindWatch['map']): Watch {
  if ('subscribe' in from) return { source: from };
  if (typeof map !== 'function')
    throw new TypeError(`watch(${from.kind}) needs a function that says which objects to wake.`);
  return { kind: from, map };
}
