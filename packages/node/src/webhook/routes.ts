import type { IncomingMessage } from 'node:http';
import type { Webhooks } from '@kubeactor/core';
import { activeTracer } from '../observability/tracing.ts';
import { answerAdmission, answerConversion, type Answer } from './answers.ts';

const MIB = 2 ** 20;
/** Room for an object and its former self, each at the API server's limit of 3 MiB. */
const MAX_ADMISSION_BYTES = 7 * MIB;
/** A whole list comes in one review. */
const MAX_CONVERSION_BYTES = 128 * MIB;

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
    return { path, maxBytes: MAX_ADMISSION_BYTES, answer: (body) => answerAdmission(webhooks, hook, body) };
  if (path !== '/convert') return undefined;
  return { path, maxBytes: MAX_CONVERSION_BYTES, answer: (body) => answerConversion(webhooks, body) };
}

/** Resolves to undefined as soon as the body is known to be too large. */
function readBody(request: IncomingMessage, maxBytes: number): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let room = maxBytes;
    if (Number(request.headers['content-length']) > maxBytes) room = -1;
    if (room < 0) resolve(undefined);
    request.on('data', (chunk: Buffer) => {
      if ((room -= chunk.length) >= 0) chunks.push(chunk);
      else resolve(void chunks.splice(0));
    });
    request.on('end', () => resolve(Buffer.concat(chunks).toString()));
    request.on('error', reject);
  });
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
