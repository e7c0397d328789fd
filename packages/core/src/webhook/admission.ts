import type { KubeObject } from '../api/object.ts';
import type { Permission } from '../api/permission.ts';
import type { Resource } from '../api/resource.ts';
import type { LabelRequirement } from '../api/selector.ts';
import type { Denial } from '../api/validation.ts';

export type AdmissionOperation = 'CREATE' | 'UPDATE' | 'DELETE';

/** Who sent a request, as the API server authenticated them. */
export interface AdmissionUser {
  readonly username: string;
  readonly uid?: string;
  readonly groups: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

export interface MatchCondition {
  readonly name: string;
  /** CEL, over `object`, `oldObject` and `request`. */
  readonly expression: string;
}

/** Those that a webhook can cover. A review of `scale` or `eviction` has an object of its own, and the others the whole one. */
export const SUBRESOURCES = ['status', 'ephemeralcontainers', 'resize', 'scale', 'eviction'] as const;
export type AdmissionSubresource = (typeof SUBRESOURCES)[number];

const OWN_TYPES: Partial<Record<AdmissionSubresource, Resource>> = {
  scale: { group: 'autoscaling', version: 'v1', kind: 'Scale', plural: 'scales', scope: 'Namespaced' },
  eviction: { group: 'policy', version: 'v1', kind: 'Eviction', plural: 'evictions', scope: 'Namespaced' },
};

/** The kind of the objects in a webhook's reviews. */
export function reviewedKindOf({ kind, subresource }: Admission): Resource {
  return (subresource && OWN_TYPES[subresource]) ?? kind;
}

export type Phase = 'mutate' | 'validate';

/** What `defineAdmission` was given, checked and with its defaults. */
export interface Admission {
  readonly name: string;
  readonly kind: Resource;
  /** With this, it covers that subresource alone. */
  readonly subresource?: AdmissionSubresource | undefined;
  readonly operations: readonly AdmissionOperation[];
  /** Undefined leaves the choice of namespaces to the installation. An empty list selects all. */
  readonly namespaceSelector: readonly LabelRequirement[] | undefined;
  readonly objectSelector: readonly LabelRequirement[];
  readonly matchConditions: readonly MatchCondition[];
  readonly failurePolicy: 'Fail' | 'Ignore';
  readonly timeoutMs: number;
  readonly mutate: ((object: KubeObject, ctx: never) => unknown) | undefined;
  readonly rbac?: readonly Permission[] | undefined;
  readonly validate: ((object: KubeObject, ctx: never) => unknown) | undefined;
  /** Whether it also sees the namespaces that the operator does not watch. */
  readonly coversUnwatched?: boolean;
  /** Whether it also sees writes to the status subresource. */
  readonly coversStatus?: boolean;
}

/** One phase of a `defineAdmission`, which is what the API server knows as one webhook. */
export interface Hook {
  readonly admission: Admission;
  readonly phase: Phase;
  /** Its name in the webhook configuration. */
  readonly name: string;
  readonly path: string;
  readonly operations: readonly AdmissionOperation[];
}

/** The parts of an AdmissionReview's request that are read. */
export interface AdmissionRequest {
  readonly uid: string;
  readonly operation: AdmissionOperation;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly userInfo?: Partial<AdmissionUser>;
  readonly object?: KubeObject | null;
  readonly oldObject?: KubeObject | null;
  readonly dryRun?: boolean;
  readonly options?: { readonly fieldManager?: string | undefined } | null;
}

/** A hook's decision. The request is allowed if there are no denials. */
export interface Verdict {
  readonly denials: readonly Denial[];
  readonly warnings: readonly string[];
  /** The request's object with the handler's changes. Only a mutation that allows the request has one. */
  readonly object?: KubeObject;
}

/** A kind with a schema is validated even with no `validate`, since the schema must see what every mutation has left. */
export function hooksOf(admission: Admission): Hook[] {
  const { name, kind, subresource, mutate, validate, operations } = admission;
  const writes = operations.filter((operation) => operation !== 'DELETE');
  const hook = (phase: Phase, when: readonly AdmissionOperation[]): Hook[] =>
    when.length === 0
      ? []
      : [
          {
            admission,
            phase,
            operations: when,
            name: `${name}.${phase}.kubeactor.dev`,
            path: `/${phase}/${name}`,
          },
        ];
  return [
    ...hook('mutate', mutate ? writes : []),
    ...hook('validate', validate ? operations : kind.definition && !subresource ? writes : []),
  ];
}
