import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { CacheSettings } from './cached.ts';
import type { KubeObject } from './object.ts';

/** Enough to address a kind on the API server. The core group is `''`. */
export interface ResourceType {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly scope: 'Namespaced' | 'Cluster';
}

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

/** A kind whose stored objects are `T`, and are read as `View` once `cached` has trimmed them. */
export interface Resource<
  T extends KubeObject = KubeObject,
  View extends KubeObject = T,
> extends ResourceType {
  readonly definition?: ResourceDefinition;
  readonly cache?: CacheSettings;
  /** Carries the types. It is never set. */
  readonly '~types'?: { readonly stored: T; readonly view: View };
}

/** The type of a kind's objects, as a reconciler reads them: `ObjectOf<typeof Website>`. */
export type ObjectOf<R extends Resource> = NonNullable<R['~types']>['view'];

export function apiVersionOf(type: ResourceType): string {
  return type.group ? `${type.group}/${type.version}` : type.version;
}

/** As kubectl and RBAC errors spell it: `pods`, `deployments.apps`. */
export function qualifiedName(type: ResourceType): string {
  return type.group ? `${type.plural}.${type.group}` : type.plural;
}

export function isSameType(a: ResourceType, b: ResourceType): boolean {
  return a.plural === b.plural && a.group === b.group && a.version === b.version;
}

export function isSecret({ group, plural }: ResourceType): boolean {
  return group === '' && plural === 'secrets';
}

/** Whether the kind is a question to the server, such as a TokenReview. Creating one stores nothing. */
export function isReview({ group, plural }: ResourceType): boolean {
  return /^(authentication|authorization)\.(k8s|openshift)\.io$/.test(group) && plural.endsWith('reviews');
}

/** Whether a group is one of Kubernetes' own. */
export function isKubernetesGroup(group: string): boolean {
  return !group.includes('.') || group.endsWith('.k8s.io');
}
