import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { messageOf, within, type Manager, type Runtime } from '@kubeactor/core';
import { createServer } from '../built-ins.ts';
import { parseAddress } from '../listener/address.ts';
import { listen, type Listening } from '../listener/listen.ts';
import type { MetricsRegistry } from './prometheus.ts';

export interface Page {
  readonly code: number;
  readonly body: string;
  readonly contentType?: string;
}

type Routes = ReadonlyMap<string, () => Page | Promise<Page>>;

/** HTTPS, and a check of each caller. */
export interface Protection {
  createServer(): Promise<Server>;
  refusalOf(authorization: string | undefined): Promise<Page | undefined>;
  stop(): void;
}

export interface Endpoint {
  /** What it serves, for logs and errors. */
  readonly purpose: string;
  readonly address: string;
  readonly routes: Routes;
  readonly protection?: Protection | undefined;
}

const OK: Page = { code: 200, body: 'ok\n' };

function verdictOf(reasons: readonly string[]): Page {
  return reasons.length > 0 ? { code: 503, body: `${reasons.join('\n')}\n` } : OK;
}

type Checks = Readonly<Record<string, (signal: AbortSignal) => unknown>> | undefined;

/** Under the 5 s that the generated probes wait, so that the response can name the check. */
const CHECK_TIMEOUT_MS = 3_000;

/** A check's error goes to the log alone, since anyone who reaches the port can read the response. */
async function failuresOf(checks: Checks = {}, { clock, logger }: Runtime): Promise<string[]> {
  const run = async ([name, check]: [string, (signal: AbortSignal) => unknown]): Promise<string[]> => {
    const aborter = new AbortController();
    const pass = async (): Promise<void> => {
      const result = await check(aborter.signal);
      if (result instanceof Error) throw result;
      if (result === false) throw new Error('It returned false.');
    };
    try {
      if (await within(clock, CHECK_TIMEOUT_MS, pass())) return [];
      aborter.abort(new Error(`It took more than ${CHECK_TIMEOUT_MS / 1_000} s.`));
      throw aborter.signal.reason;
    } catch (error) {
      logger.warn('A probe check failed', { check: name, error: messageOf(error) });
      return [`the check ${name} failed`];
    }
  };
  return (await Promise.all(Object.entries(checks).map(run))).flat();
}

/** `/healthz` fails only for what a restart cures: restarting every operator brings no API server back. */
export function probes(
  address: string,
  manager: Pick<Manager, 'unhealthy' | 'unready'>,
  { healthChecks, readyChecks }: { readonly healthChecks?: Checks; readonly readyChecks?: Checks },
  runtime: Runtime,
): Endpoint {
  const routes = new Map([
    [
      '/healthz',
      async () => verdictOf([...manager.unhealthy(), ...(await failuresOf(healthChecks, runtime))]),
    ],
    ['/readyz', async () => verdictOf([...manager.unready(), ...(await failuresOf(readyChecks, runtime))])],
  ]);
  return { purpose: 'health probes', address, routes };
}

export function metricsPage(address: string, registry: MetricsRegistry, protection?: Protection): Endpoint {
  const scrape = async (): Promise<Page> => ({
    code: 200,
    body: await registry.metrics(),
    contentType: registry.contentType,
  });
  return { purpose: 'metrics', address, routes: new Map([['/metrics', scrape]]), protection };
}

async function pageFor(
  { routes, protection }: Endpoint,
  { method, url = '', headers }: IncomingMessage,
): Promise<Page> {
  const route = routes.get(url.replace(/\/?(\?.*)?$/, ''));
  if (!route) return { code: 404, body: `Not found. Try ${[...routes.keys()].join(' or ')}.\n` };
  if (method !== 'GET' && method !== 'HEAD') return { code: 405, body: 'Use GET.\n' };
  try {
    return (await protection?.refusalOf(headers.authorization)) ?? (await route());
  } catch (error) {
    return { code: 500, body: `${String(error)}\n` };
  }
}

/** Resolves to `undefined` for an address that is off. */
export async function serve(endpoint: Endpoint): Promise<Listening | undefined> {
  const bind = parseAddress(endpoint.address);
  if (typeof bind !== 'object') return undefined;
  const server = (await endpoint.protection?.createServer()) ?? createServer();
  server.on('request', (request: IncomingMessage, response: ServerResponse) => {
    void pageFor(endpoint, request).then(({ code, body, contentType = 'text/plain; charset=utf-8' }) => {
      response
        .writeHead(code, { 'content-type': contentType, 'x-content-type-options': 'nosniff' })
        .end(body);
    });
  });
  return listen(server, bind, endpoint);
}
