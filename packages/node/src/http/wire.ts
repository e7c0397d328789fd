import { STATUS_CODES } from 'node:http';
import {
  ApiError,
  type ExtendedRequest,
  type FailedRequest,
  type FailureStatus,
  isJsonObject,
  type KubeObject,
  type ListPage,
  type ObjectAnswer,
  type WatchEvent,
} from '@kubeactor/core';
import { CLEARTEXT_RULE, type Target } from '../kubeconfig/target.ts';
import type { Exchange } from './exchange.ts';
import { notKubernetes, parseJson } from './json-buffer.ts';

/** JSON allows these bare, but the server reads an apply as YAML, which refuses them or folds them away. */
const NOT_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

export function encodeBody({ verb, body, dryRun }: ExtendedRequest): string | undefined {
  // The server ignores the query of a deletion that has a body.
  if (verb === 'delete' && dryRun) return JSON.stringify({ ...body, dryRun: ['All'] });
  if (body === undefined) return undefined;
  const json = JSON.stringify(body);
  if (verb !== 'apply') return json;
  return json.replace(NOT_YAML, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function isStatus(value: unknown): value is FailureStatus & { details?: { uid?: string } } {
  return isJsonObject(value) && value.kind === 'Status' && value.apiVersion === 'v1';
}

/** The error for an answer that is not a success. A proxy's answer may be anything but a Status. */
export function refusalOf(
  subject: FailedRequest,
  { code, body }: Exchange,
  target: Target,
  redact = (message: string): string => message,
): ApiError {
  const text = body.text();
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    value = undefined;
  }
  const status = isStatus(value)
    ? { ...value, message: value.message && redact(value.message) }
    : { reason: undefined, message: redact(text).slice(0, 200) };
  const lacksCredentials = target.isCleartext && (code === 401 || text.includes('system:anonymous'));
  return new ApiError(subject, {
    ...status,
    message: lacksCredentials ? [status.message, CLEARTEXT_RULE].filter(Boolean).join('. ') : status.message,
    code,
    reason: status.reason ?? STATUS_CODES[code]?.replaceAll(' ', ''),
  });
}

/** A built-in kind's listed objects have no `kind`, and metadata-only ones have another. */
export function objectOf(value: unknown, apiVersion: string, kind: string): KubeObject {
  if (!isJsonObject(value) || !isJsonObject(value.metadata))
    throw notKubernetes('is not a Kubernetes object');
  value.apiVersion = apiVersion;
  value.kind = kind;
  return value as unknown as KubeObject;
}

export function answerOf({ code, body }: Exchange, apiVersion: string, kind: string): ObjectAnswer {
  const value = parseJson(body.text());
  if (isStatus(value)) return { object: undefined, deletedUid: value.details?.uid, created: false };
  return { object: objectOf(value, apiVersion, kind), created: code === 201 };
}

export function pageOf(envelope: unknown): ListPage {
  if (!isJsonObject(envelope) || !('items' in envelope) || !isJsonObject(envelope.metadata)) {
    throw notKubernetes('is not a list');
  }
  const { resourceVersion = '', continue: token } = envelope.metadata as Partial<ListPage>;
  return token ? { resourceVersion, continue: token } : { resourceVersion };
}

export function eventOf(subject: FailedRequest, value: unknown, apiVersion: string): WatchEvent {
  if (!isJsonObject(value)) throw notKubernetes('is not a watch event');
  const { type, object } = value;
  if (type === 'ERROR') throw new ApiError(subject, { code: 500, ...(isJsonObject(object) ? object : {}) });
  const stored = objectOf(object, apiVersion, subject.type.kind);
  if (type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED') return { type, object: stored };
  if (type === 'BOOKMARK') return { type, resourceVersion: stored.metadata.resourceVersion };
  throw notKubernetes('is not a watch event');
}
