import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { Cluster } from './cluster.ts';
import type { KubeObject } from './object.ts';
import type { ResourceType } from './resource-type.ts';
import type { FieldSelector, LabelSelector } from './selector.ts';

export * from './resource-type.ts';

/** Anything that implements Standard Schema and Standard JSON Schema, such as a zod 4 schema. */
export type Schema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output> &
  StandardJSONSchemaV1<Input, Output>;

export interface PrinterColumn {
  readonly name: string;
  readonly type: 'string' | 'integer' | 'number' | 'boolean' | 'date';
  readonly jsonPath: string;
  readonly description?: string;
  readonly priority?: number;
}

/** What a kind of our own has beyond its address. */
export interface ResourceDefinition {
  readonly spec?: Schema | undefined;
  readonly status?: Schema | undefined;
  readonly shortNames?: readonly string[] | undefined;
  readonly printerColumns?: readonly PrinterColumn[] | undefined;
}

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

/** A kind whose stored objects are `T`, and are read as `View` once `cached` has trimmed them. */
export interface Resource<
  T extends KubeObject = KubeObject,
  View extends KubeObject = T,
> extends ResourceType {
  readonly definition?: ResourceDefinition;
  readonly cache?: CacheSettings;
  /** Set by `optional`. */
  readonly optional?: boolean;
  /** Carries the types. It is never set. */
  readonly '~types'?: { readonly stored: T; readonly view: View };
}

/** The type of a kind's objects, as a reconciler reads them: `ObjectOf<typeof Website>`. */
export type ObjectOf<R extends Resource> = NonNullable<R['~types']>['view'];
