import { unknownOptions, warningsOf, withWarnings } from '../base/spelling.ts';
import type { Cluster } from './cluster.ts';
import type { KubeObject } from './object.ts';
import type { Resource } from './resource.ts';
import { fieldSelectorOf, type FieldSelector } from './field-selector.ts';
import { labelSelectorOf, type LabelSelector } from './selector.ts';

/** Stands in for the API server as the source of one kind. */
export type ListWatch = Pick<Cluster, 'list' | 'watch'>;

export interface CacheOptions<View> {
  readonly labelSelector?: LabelSelector;
  readonly fieldSelector?: FieldSelector;
  /** Each gives the values under which a query's `index` finds an object. */
  readonly indexes?: Readonly<Record<string, (object: View) => string | readonly string[] | undefined>>;
  readonly listWatch?: ListWatch;
}

/** `cached`'s options once checked, with the selectors as text. */
export interface CacheSettings extends Omit<CacheOptions<KubeObject>, 'labelSelector' | 'fieldSelector'> {
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly metadataOnly?: boolean;
  readonly transform?: (object: KubeObject) => KubeObject;
}

const OPTIONS = ['labelSelector', 'fieldSelector', 'indexes', 'listWatch', 'metadataOnly', 'transform'];

type MetadataOf<T extends KubeObject> = Pick<T, keyof KubeObject>;

/**
 * Narrows a kind's cache, and goes wherever the kind goes. A `transform` must keep the object's name,
 * namespace, UID and resourceVersion. A malformed selector throws here.
 */
export function cached<T extends KubeObject, View extends KubeObject>(
  kind: Resource<T>,
  options: CacheOptions<View> & { readonly metadataOnly?: false; readonly transform: (object: T) => View },
): Resource<T, View>;
export function cached<T extends KubeObject, View extends KubeObject = MetadataOf<T>>(
  kind: Resource<T>,
  options: CacheOptions<View> & {
    readonly metadataOnly: true;
    readonly transform?: (object: MetadataOf<T>) => View;
  },
): Resource<T, View>;
export function cached<T extends KubeObject>(
  kind: Resource<T>,
  options: CacheOptions<T> & { readonly metadataOnly?: false },
): Resource<T>;
export function cached(kind: Resource, options: CacheOptions<KubeObject>): Resource {
  const cache: CacheSettings = {
    ...options,
    labelSelector: labelSelectorOf(options.labelSelector)?.text,
    fieldSelector: fieldSelectorOf(options.fieldSelector)?.text,
  };
  const warnings = unknownOptions(`cached(${kind.kind})`, options, OPTIONS);
  return withWarnings({ ...kind, cache }, [...warningsOf(kind), ...warnings]);
}

/** Whether the cache holds less than whole objects. */
export function isTrimmed(cache: CacheSettings | undefined): boolean {
  return cache?.metadataOnly === true || cache?.transform !== undefined;
}

/** Whether an object can be missing from the cache while it exists. */
export function isSelective(cache: CacheSettings | undefined): boolean {
  return cache?.labelSelector !== undefined || cache?.fieldSelector !== undefined;
}
