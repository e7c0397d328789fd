import type { IncomingMessage } from 'node:http';
import type { Webhooks } from '@kubeactor/core';
import { heapLimitMib } from '../heap-limit.ts';
import { activeTracer } from '../observability/tracing.ts';
import { answerAdmission, answerConversion, type Answer } from './answers.ts';
import { MIB, readBody } from './read-body.ts';

/** Room for an object and its former self, each at the API server's limit of 3 MiB. */
const MAX_ADMISSION_MIB = 7;
/** A whole list may come in one review. Parsed and converted, it takes many times its size, beside the caches. */
const HEAP_SHARE_MIB = Math.floor(heapLimitMib() / 24);
const MAX_CONVERSION_MIB = Math.min(128, Math.max(MAX_ADMISSION_MIB, HEAP_SHARE_MIB));

export interface Route {
  readonly path: string;
  readonly maxBytes: number;
  answer(body: string): Answer | Promise<Answer>;
}

export function routeAt(webhooks: Webhooks, url = ''): Route | undefined {
  // The API server adds `?timeout=10s`.
  const [path = ''] = url.split('?', 1);
  const hook = webhooks.hookAt(path);
  if (hook)
    return {
      path,
      maxBytes: MAX_ADMISSION_MIB * MIB,
      answer: (body) => answerAdmission(webhooks, hook, body),
    };
  if (path !== '/convert' || webhooks.convertingKinds.length === 0) return undefined;
  return { path, maxBytes: MAX_CONVERSION_MIB * MIB, answer: (body) => answerConversion(webhooks, body) };
}

/** Rejects only if the caller goes away. */
export async function answerRequest(route: Route, request: IncomingMessage): Promise<Answer> {
  if (request.method !== 'POST') return { code: 405, body: 'Use POST.' };
  if (!request.headers['content-type']?.startsWith('application/json'))
    return { code: 415, body: 'The Content-Type must be application/json.' };
  const body = await readBody(request, route.maxBytes);
  if (body === undefined)
    return { code: 413, body: `The body is over the limit of ${route.maxBytes / MIB} MiB.` };
  const tracer = activeTracer();
  return tracer ? tracer.continueTrace(request.headers, () => route.answer(body)) : route.answer(body);
}
