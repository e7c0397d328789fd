import { keyOf } from './object.ts';
import { qualifiedName, type ResourceType } from './resource.ts';
import type { ObjectRequest } from './cluster.ts';
import { logWithoutStack } from '../base/errors.ts';

/** The request that failed. */
export interface FailedRequest {
  readonly verb: ObjectRequest['verb'] | 'list' | 'watch';
  readonly type: ResourceType;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly subresource?: string | undefined;
}

/** What the server's Status said. Code 0 means that no answer came. */
export interface FailureStatus {
  readonly code: number;
  readonly reason?: string | undefined;
  readonly message?: string | undefined;
  readonly details?:
    | {
        readonly name?: string;
        readonly kind?: string;
        readonly causes?: readonly {
          readonly field?: string;
          readonly reason?: string;
          readonly message?: string;
        }[];
      }
    | undefined;
}

const MAX_DETAIL_CHARS = 2_000;

function targetOf({ type, namespace, name, subresource }: FailedRequest): string {
  if (name === undefined) return `${qualifiedName(type)}${namespace ? ` in ${namespace}` : ''}`;
  return `${subresource ? `the ${subresource} of ` : ''}${type.kind} ${keyOf({ namespace, name })}`;
}

function missingRule({ verb, type, namespace, subresource }: FailedRequest): string {
  const verbs = verb === 'apply' ? '"create", "patch"' : `"${verb}"`;
  const resource = subresource ? `${type.plural}/${subresource}` : type.plural;
  const where = namespace ? `in namespace ${namespace}` : 'in a ClusterRole';
  return `Grant the RBAC rule { apiGroups: ["${type.group}"], resources: ["${resource}"], verbs: [${verbs}] } ${where}.`;
}

function cureOf(request: FailedRequest, { code, message = '' }: FailureStatus): string | undefined {
  if (code === 401)
    return 'The server did not accept the credentials: check the kubeconfig, or log in again.';
  // Quotas, admission and terminating namespaces answer 403 too, and no rule would cure those.
  const isOtherRefusal = /is forbidden: (?!User )|admission webhook|denied request/.test(message);
  if (code === 403 && !isOtherRefusal) return missingRule(request);
  if (code === 404 && (request.verb === 'list' || request.verb === 'watch')) {
    const { type } = request;
    return `The server has no ${qualifiedName(type)} at ${type.version}: install its CustomResourceDefinition (toCrd makes one).`;
  }
  return undefined;
}

function detailOf({ type }: FailedRequest, status: FailureStatus): string | undefined {
  // The server's text can quote the whole object, so for a Secret only the field paths are kept.
  if (type.group === '' && type.plural === 'secrets' && status.code !== 0) {
    const fields = status.details?.causes?.flatMap((cause) =>
      cause.field && cause.field !== 'patch' ? [cause.field] : [],
    );
    return fields?.length ? `at ${fields.join(', ')}` : undefined;
  }
  return status.message?.trim().slice(0, MAX_DETAIL_CHARS);
}

/** A request that the API server refused, or that got no answer. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  /** The HTTP status, or 0 when no answer came. */
  readonly code: number;
  /** The server's word for it, such as `NotFound` or `Conflict`. */
  readonly reason: string;
  readonly verb: FailedRequest['verb'];
  readonly object: {
    readonly kind: string;
    readonly namespace: string | undefined;
    readonly name: string | undefined;
  };

  constructor(request: FailedRequest, status: FailureStatus) {
    const answer = status.code === 0 ? undefined : `${status.code} ${status.reason ?? ''}`.trim();
    const what = [`Cannot ${request.verb} ${targetOf(request)}`, answer, detailOf(request, status)];
    const cure = cureOf(request, status);
    const text = what.filter(Boolean).join(': ');
    super(cure ? `${text.replace(/\.$/, '')}. ${cure}` : text);
    logWithoutStack(this);
    this.code = status.code;
    this.reason = status.reason ?? '';
    this.verb = request.verb;
    this.object = { kind: request.type.kind, namespace: request.namespace, name: request.name };
  }
}

export function isNotFound(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code === 404;
}

/** Whether a write failed because the object had changed or been replaced. */
export function isConflict(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code === 409 && error.reason !== 'AlreadyExists';
}

export function isAlreadyExists(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code === 409 && error.reason === 'AlreadyExists';
}

/** Whether the server certainly did not carry the request out. */
export function isRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code >= 400 && error.code < 500 && error.code !== 408;
}
