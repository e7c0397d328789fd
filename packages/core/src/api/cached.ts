import { unknownOptions, warningsOf, withWarnings } from '../base/spelling.ts';
import { fieldSelectorOf } from './field-selector.ts';
import type { KubeObject } from './object.ts';
import type { CacheOptions, CacheSettings, Resource } from './resource.ts';
import { labelSelectorOf } from './selector.ts';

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

/**
 * Marks a kind that the cluster may lack, for `owns` and `watches`. The operator starts without it. When its
 * CustomResourceDefinition comes or goes, the watch starts or stops, and every key gets a pass.
 */
export function optional<T extends KubeObject, View extends KubeObject>(
  kind: Resource<T, View>,
): Resource<T, View> {
  return withWarnings({ ...kind, optional: true }, warningsOf(kind));
}

/** Whether the cache holds less than whole objects. */
export function isTrimmed(cache: CacheSettings | undefined): boolean {
  return cache?.metadataOnly === true || cache?.transform !== undefined;
}

/** Whether an object can be missing from the cache while it exists. */
export function isSelective(cache: CacheSettings | undefined): boolean {
  return cache?.labelSelector !== undefined || cache?.fieldSelector !== undefined;
}
