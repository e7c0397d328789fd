import { isDnsLabel, isQualifiedName } from '../api/names.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import type { Permission } from '../api/permission.ts';
import type { Resource } from '../api/resource.ts';
import { labelRequirementsOf, type LabelRequirement, type LabelSelector } from '../api/selector.ts';
import { untrimmed } from '../api/validation.ts';
import { messageOf } from '../base/errors.ts';
import type { Logger } from '../base/logger.ts';
import { refuseUnknown } from '../base/spelling.ts';
import type { Query } from '../cache/query.ts';
import {
  hooksOf,
  reviewedKindOf,
  SUBRESOURCES,
  type Admission,
  type AdmissionOperation,
  type AdmissionSubresource,
  type AdmissionUser,
  type MatchCondition,
} from '../webhook/admission.ts';
import { assertKind, wrapPart, type Controller } from './definition.ts';

/** What an admission webhook's handlers get beside the object. It cannot write, since the request may yet be refused. */
export interface AdmissionContext<T extends KubeObject = KubeObject> {
  readonly operation: AdmissionOperation;
  /** The stored object, on a deletion or an update, unless `toHub` throws on it. A spec that no longer fits the schema is given unparsed. */
  readonly old: T | undefined;
  readonly user: AdmissionUser;
  readonly dryRun: boolean;
  readonly log: Logger;
  /** Aborts when `timeoutMs` is up. */
  readonly signal: AbortSignal;
  /** From the cache for a kind that a controller watches, and otherwise from the server. The namespace is the request's by default. */
  readonly get: <O extends KubeObject, View extends KubeObject>(
    kind: Resource<O, View>,
    ref: Ref,
    options?: { readonly live?: boolean },
  ) => Promise<View | undefined>;
  readonly list: <O extends KubeObject, View extends KubeObject>(
    kind: Resource<O, View>,
    query?: Query,
  ) => Promise<View[]>;
  /** Refuses the request once the handler has ended. All the denials of one call are shown together. */
  readonly deny: (field: string, message: string) => void;
  /** Shows the client a warning, whether or not the request is allowed. */
  readonly warn: (message: string) => void;
}

export interface AdmissionOptions<T extends KubeObject = KubeObject> {
  /** Names its webhooks and their paths. By default the kind, in lower case. */
  readonly name?: string;
  /** `CREATE` and `UPDATE` by default. On `DELETE`, only `validate` runs, and gets the stored object. */
  readonly operations?: readonly AdmissionOperation[];
  /** For a built-in kind, the default leaves out kube-system and the operator's own namespace. `{}` selects all. */
  readonly namespaceSelector?: LabelSelector;
  readonly objectSelector?: LabelSelector;
  /** The API server sends only the requests for which all of these hold. */
  readonly matchConditions?: readonly MatchCondition[];
  /** What becomes of a request when a handler throws or overruns, or no replica responds. `Fail` by default. */
  readonly failurePolicy?: 'Fail' | 'Ignore';
  /** For each handler: 10 s by default, and 30 s at most. */
  readonly timeoutMs?: number;
  /** What the handlers read. It changes the generated RBAC, and nothing else. */
  readonly rbac?: readonly Permission[];
  /** Edits the object in place, or returns a changed copy. It may lack required fields. A new one has no UID yet, and may have no name. */
  readonly mutate?: (object: T, ctx: AdmissionContext<T>) => T | void | Promise<T | void>;
  /** Sees the object as every mutating webhook has left it, and refuses it with `ctx.deny`. */
  readonly validate?: (object: T, ctx: AdmissionContext<T>) => void | Promise<void>;
}

/** What the handlers of a subresource's webhook get. A `Scale` has no `replicas` for 0. */
export type Reviewed<T extends KubeObject, Subresource> = Subresource extends 'scale'
  ? KubeObject & { spec: { replicas?: number }; status?: { replicas: number; selector?: string } }
  : Subresource extends 'eviction'
    ? KubeObject & { deleteOptions?: { gracePeriodSeconds?: number; dryRun?: string[] } }
    : T;

const OPTIONS = [
  'name',
  'subresource',
  'operations',
  'namespaceSelector',
  'objectSelector',
  'matchConditions',
  'failurePolicy',
  'timeoutMs',
  'rbac',
  'mutate',
  'validate',
];
const OPERATIONS: readonly unknown[] = ['CREATE', 'UPDATE', 'DELETE'];
/** The API server's limit. */
const MAX_TIMEOUT_MS = 30_000;
/** The API server takes 64, and one of those is ours. */
const MAX_MATCH_CONDITIONS = 63;

const isList = (value: unknown): boolean => Array.isArray(value);

function isCondition(condition: Partial<MatchCondition> | undefined): boolean {
  return (
    typeof condition?.name === 'string' && isQualifiedName(condition.name) && Boolean(condition.expression)
  );
}

/** The one operation that a subresource has. */
const operationOf = (subresource: AdmissionSubresource): AdmissionOperation =>
  subresource === 'eviction' ? 'CREATE' : 'UPDATE';

function problemOfSubresource(admission: Admission): string | undefined {
  const { kind, subresource, operations, objectSelector } = admission;
  if (subresource === undefined) return undefined;
  if (!SUBRESOURCES.includes(subresource)) return `subresource must be one of ${SUBRESOURCES.join(', ')}`;
  if (!['status', 'scale'].includes(subresource) && (kind.group !== '' || kind.kind !== 'Pod'))
    return `only a Pod has the subresource ${subresource}`;
  if (operations.some((each) => each !== operationOf(subresource)))
    return `the subresource ${subresource} has only the operation ${operationOf(subresource)}`;
  const reviewed = reviewedKindOf(admission);
  return reviewed !== kind && objectSelector.length > 0
    ? `a ${reviewed.kind} has no labels for objectSelector to match. Read the ${kind.kind} with ctx.get`
    : undefined;
}

function problemOf(admission: Admission): string | undefined {
  const { name, operations, matchConditions, failurePolicy, timeoutMs, mutate, validate } = admission;
  if (typeof name !== 'string' || !isDnsLabel(name))
    return 'its name must be up to 63 lower-case letters, digits and dashes';
  if (
    !isList(operations) ||
    operations.length === 0 ||
    !operations.every((each) => OPERATIONS.includes(each))
  )
    return `operations must be a list of one or more of ${OPERATIONS.join(', ')}`;
  if (
    !isList(matchConditions) ||
    matchConditions.length > MAX_MATCH_CONDITIONS ||
    !matchConditions.every(isCondition)
  )
    return `matchConditions must be a list of up to ${MAX_MATCH_CONDITIONS}, each like { name: 'not-nodes', expression }`;
  if (failurePolicy !== 'Fail' && failurePolicy !== 'Ignore') return 'failurePolicy must be Fail or Ignore';
  if (!(typeof timeoutMs === 'number' && timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS))
    return `timeoutMs must be above 0 and at most ${MAX_TIMEOUT_MS}, which is the API server's limit`;
  if ([mutate, validate].some((handler) => handler !== undefined && typeof handler !== 'function'))
    return 'mutate and validate must be functions';
  if (mutate && operations.every((each) => each === 'DELETE'))
    return 'mutate never runs on DELETE. Add CREATE or UPDATE';
  return hooksOf(admission).length === 0
    ? 'it needs a mutate or a validate function'
    : problemOfSubresource(admission);
}

/**
 * Defines an admission webhook for one kind. Put it in the same array as your controllers. A kind's own schema is
 * checked after `mutate` and before `validate`, so for such a kind both may be left out. Options that cannot work
 * are refused here.
 */
export function defineAdmission<
  T extends KubeObject,
  Subresource extends AdmissionSubresource | undefined = undefined,
>(
  kind: Resource<T, KubeObject>,
  options: NoInfer<AdmissionOptions<Reviewed<T, Subresource>>> & {
    /** Covers writes to this subresource, and no others. Its name then ends the default `name`. */
    readonly subresource?: Subresource;
  } = {},
): Controller {
  assertKind('defineAdmission', kind);
  const { subresource } = options;
  const defaultName = kind.kind.toLowerCase() + (subresource ? `-${subresource}` : '');
  const { name = defaultName, rbac, mutate, validate } = options as unknown as AdmissionOptions;
  const owner = `Admission webhook ${name}`;
  refuseUnknown(owner, options, OPTIONS);
  const requirementsOf = (option: 'namespaceSelector' | 'objectSelector'): LabelRequirement[] | undefined => {
    try {
      return options[option] === undefined ? undefined : labelRequirementsOf(options[option]);
    } catch (cause) {
      throw new TypeError(`${owner}, in ${option}: ${messageOf(cause)}`, { cause });
    }
  };
  const admission: Admission = {
    name,
    kind: untrimmed(kind),
    subresource,
    operations: options.operations ?? (subresource ? [operationOf(subresource)] : ['CREATE', 'UPDATE']),
    namespaceSelector: requirementsOf('namespaceSelector'),
    objectSelector: requirementsOf('objectSelector') ?? [],
    matchConditions: options.matchConditions ?? [],
    failurePolicy: options.failurePolicy ?? 'Fail',
    timeoutMs: options.timeoutMs ?? 10_000,
    rbac,
    mutate,
    validate,
  };
  const problem = problemOf(admission);
  if (problem) throw new TypeError(`${owner}: ${problem}.`);
  for (const condition of admission.matchConditions)
    refuseUnknown(`${owner}, in matchConditions`, condition, ['name', 'expression']);
  return wrapPart(name, { admissions: [admission] });
}
