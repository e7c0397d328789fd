import type { Clock } from '@kubeactor/core';
import type { Health, StatelySettings } from '../api.ts';
import { HEALTHS } from '../report/health.ts';
import type { Reports } from '../report/reports.ts';
import { pageOf } from '../report/snapshot-page.ts';
import { asset } from './assets.ts';
import { Refusal } from './gate.ts';

export interface Page {
  readonly type: string;
  readonly body: string | Uint8Array;
}

const MAX_LIMIT = 5_000;

export const optional = (query: URLSearchParams, name: string): string | undefined =>
  query.get(name) || undefined;

function wholeNumber(
  query: URLSearchParams,
  name: string,
  fallback: number,
  min: number,
  max: number,
): number {
  const text = optional(query, name) ?? String(fallback);
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new Refusal(400, `${name} must be a whole number from ${min} to ${max}.`);
}

const offsetOf = (query: URLSearchParams): number => wholeNumber(query, 'offset', 0, 0, 1e9);
const limitOf = (query: URLSearchParams): number => wholeNumber(query, 'limit', 500, 1, MAX_LIMIT);

function healthIn(query: URLSearchParams): Health | undefined {
  const text = optional(query, 'health');
  const health = HEALTHS.find((known) => known === text);
  if (text !== health) throw new Refusal(400, `health must be one of ${HEALTHS.join(', ')}.`);
  return health;
}

/** Answers every URL but the WebSocket's. */
export function routes(
  reports: Reports,
  clock: Clock,
  stately: StatelySettings,
): (url: URL) => Promise<Page> {
  const timed = (report: object): object => ({ ...report, nowMs: clock.wallMs() });
  const api = new Map<string, (query: URLSearchParams) => object>([
    ['/api/snapshot', (query) => pageOf(reports.snapshot(), offsetOf(query), limitOf(query))],
    ['/api/overview', () => timed(reports.overview())],
    ['/api/system', () => timed(reports.system())],
    ['/api/stately', () => timed(stately)],
    ['/api/key', (query) => timed(reports.key(query.get('controller') ?? '', query.get('key') ?? ''))],
    [
      '/api/keys',
      (query) =>
        timed(
          reports.keys({
            controller: optional(query, 'controller'),
            search: optional(query, 'search'),
            health: healthIn(query),
            offset: offsetOf(query),
            limit: limitOf(query),
          }),
        ),
    ],
  ]);
  return async ({ pathname, searchParams }) => {
    const report = api.get(pathname);
    if (report) return { type: 'application/json', body: JSON.stringify(report(searchParams)) };
    if (pathname === '/events') throw new Refusal(426, '/events is a WebSocket.');
    const file = await asset(pathname === '/' || pathname === '/stately' ? 'index.html' : pathname.slice(1));
    if (!file) throw new Refusal(404, 'Not found. Try /, /stately, /events or /api/snapshot.');
    return file;
  };
}
