import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import type { Manager } from '@kubeactor/core';
import { type BindAddress, parseAddress } from './address.ts';
import type { MetricsRegistry } from './prometheus.ts';

interface Page {
  readonly code: number;
  readonly body: string;
  readonly contentType?: string;
}

type Routes = ReadonlyMap<string, () => Page | Promise<Page>>;

export interface Endpoint {
  /** What it serves, for logs and errors. */
  readonly purpose: string;
  readonly address: string;
  readonly routes: Routes;
}

export interface Listening {
  readonly url: string;
  close(): Promise<void>;
}

const OK: Page = { code: 200, body: 'ok\n' };

function verdictOf(reasons: readonly string[]): Page {
  return reasons.length > 0 ? { code: 503, body: `${reasons.join('\n')}\n` } : OK;
}

/** `/healthz` fails only for what a restart cures: restarting every operator brings no API server back. */
export function probes(address: string, manager: Pick<Manager, 'unhealthy' | 'unready'>): Endpoint {
  const routes = new Map([
    ['/healthz', () => verdictOf(manager.unhealthy())],
    ['/readyz', () => verdictOf(manager.unready())],
  ]);
  return { purpose: 'health probes', address, routes };
}

export function metricsPage(address: string, registry: MetricsRegistry): Endpoint {
  const scrape = async (): Promise<Page> => ({
    code: 200,
    body: await registry.metrics(),
    contentType: registry.contentType,
  });
  return { purpose: 'metrics', address, routes: new Map([['/metrics', scrape]]) };
}

async function pageFor(routes: Routes, method: string, url: string): Promise<Page> {
  const route = routes.get(url.replace(/\/?(\?.*)?$/, ''));
  if (!route) return { code: 404, body: `Not found. Try ${[...routes.keys()].join(' or ')}.\n` };
  if (method !== 'GET' && method !== 'HEAD') return { code: 405, body: 'Use GET.\n' };
  try {
    return await route();
  } catch (error) {
    return { code: 500, body: `${String(error)}\n` };
  }
}

function send(
  response: ServerResponse,
  { code, body, contentType = 'text/plain; charset=utf-8' }: Page,
): void {
  response.writeHead(code, { 'content-type': contentType, 'x-content-type-options': 'nosniff' }).end(body);
}

async function close(server: Server): Promise<void> {
  const closed = once(server.close(), 'close');
  server.closeAllConnections();
  await closed;
}

/** Resolves to `undefined` for an address that is off. */
export async function serve({ purpose, address, routes }: Endpoint): Promise<Listening | undefined> {
  const bind = parseAddress(address);
  if (typeof bind !== 'object') return undefined;
  const server = createServer(({ method = '', url = '' }, response) => {
    void pageFor(routes, method, url).then((page) => send(response, page));
  });
  return listen(server, bind, { purpose, address });
}

export async function listen(
  server: Server,
  bind: BindAddress,
  { purpose, address }: Omit<Endpoint, 'routes'>,
): Promise<Listening> {
  try {
    await once(server.listen(bind), 'listening');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const fault = code === 'EADDRINUSE' ? 'the port is in use' : `it cannot be bound (${code})`;
    throw new Error(
      `Cannot serve ${purpose} on ${address}: ${fault}. Choose another address, or 0 for off.`,
      { cause: error },
    );
  }
  const { address: host, port } = server.address() as AddressInfo;
  return { url: `http://${isIPv6(host) ? `[${host}]` : host}:${port}`, close: () => close(server) };
}
