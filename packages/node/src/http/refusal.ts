import { ApiError, type FailedRequest, type FailureStatus, isJsonObject } from '@kubeactor/core';
import { STATUS_CODES } from '../built-ins.ts';
import { CLEARTEXT_RULE, type Target } from '../kubeconfig/target.ts';
import { jsonIn } from '../text.ts';
import { isFromApiServer } from './discovery.ts';
import type { Exchange } from './exchange.ts';
import { notKubernetes } from './json-buffer.ts';
import type { Call } from './transport.ts';

// A gateway can respond with any code, and the API server refuses with a Status. No other body is ever quoted.

/** Callers act on these: not allowed, absent, changed or taken, and expired. */
const CODES_THAT_NEED_A_STATUS = [403, 404, 409, 410];

export type Status = FailureStatus & {
  readonly status?: string;
  readonly details?: { readonly uid?: string };
};

export function isStatus(value: unknown): value is Status {
  if (!isJsonObject(value) || value.kind !== 'Status' || value.apiVersion !== 'v1') return false;
  return [value.message ?? '', value.reason ?? ''].every((text) => typeof text === 'string');
}

function statusOf({ body }: Exchange): Status | undefined {
  const value = jsonIn(body.text());
  return isStatus(value) ? value : undefined;
}

const reasonOf = (code: number): string | undefined => STATUS_CODES[code]?.replaceAll(' ', '');

/** The error for a response that is not a success. One that the API server did not give counts as no response. */
export function refusalOf(
  { subject, redact }: Pick<Call, 'subject' | 'redact'>,
  answer: Exchange,
  target: Target,
): ApiError {
  const { code } = answer;
  const status = statusOf(answer);
  if (!status && CODES_THAT_NEED_A_STATUS.includes(code)) {
    const { message } = notKubernetes(
      `is a ${code} ${reasonOf(code)} with no Status, so it is not the API server's`,
    );
    return new ApiError(subject, { code: 0, message });
  }
  const message = redact && status?.message ? redact(status.message) : status?.message;
  const lacksCredentials = target.isCleartext && (code === 401 || message?.includes('system:anonymous'));
  return new ApiError(subject, {
    code,
    reason: status?.reason ?? reasonOf(code),
    message: lacksCredentials ? [message, CLEARTEXT_RULE].filter(Boolean).join('. ') : message,
    details: status?.details,
  });
}

/** Whether a Status says that the request's own object, or its namespace, is not there. */
function namesObject(
  { verb, name, namespace, subresource }: FailedRequest,
  { reason, message, details }: Status,
): boolean {
  if (reason !== 'NotFound') return false;
  // Nobody takes a failed creation for an absence, and the server may name what it needs, such as a binding's role.
  if (details?.name && !subresource && (verb === 'create' || verb === 'apply')) return true;
  if (details?.kind === 'namespaces' && details.name === namespace) return true;
  return name !== undefined && (details?.name === name || message?.includes(`"${name}" not found`) === true);
}

/**
 * The error for a 404. The API server responds to an unknown path in plain text, just as a gateway does. So unless
 * the response names the object, it has code 404 only if discovery, asked afterwards, bears it out.
 */
export async function notFoundOf(
  call: Call,
  answer: Exchange,
  target: Target,
  isServed: () => Promise<boolean>,
): Promise<ApiError> {
  const { subject } = call;
  const status = statusOf(answer);
  if (status && namesObject(subject, status)) return refusalOf(call, answer, target);
  const unproven = (why: string): ApiError =>
    new ApiError(subject, { code: 0, message: `the response is a 404 that proves nothing, since ${why}` });
  const absent = (): ApiError =>
    status ? refusalOf(call, answer, target) : new ApiError(subject, { code: 404, reason: 'NotFound' });
  const { verb, subresource } = subject;
  const isCollection = verb === 'list' || verb === 'watch';
  try {
    if (!(await isServed())) return absent();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // No webhook judges a list, so the server's own 404 for one can only mean that it has no such kind.
    return isCollection && isFromApiServer(answer)
      ? absent()
      : unproven(`discovery fails too. ${error.message}`);
  }
  // A kind that is served may still lack a list, or a subresource. Every Pod can be evicted.
  const mayBeLacking = subresource ? subresource !== 'eviction' : isCollection;
  if (status && mayBeLacking) return refusalOf(call, answer, target);
  return unproven(
    'it names no object, and discovery lists the kind. Check any proxy or admission webhook in between.',
  );
}
