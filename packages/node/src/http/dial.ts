import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import { request } from '../built-ins.ts';
import { withoutBrackets } from '../kubeconfig/proxy.ts';
import type { Target } from '../kubeconfig/target.ts';

/** Is given each socket as soon as it exists, so that one which is still connecting can be ended. */
type Keep = <S extends Socket>(socket: S) => S;

const DEFAULT_PORTS: Readonly<Record<string, number>> = { 'http:': 80, 'https:': 443, 'socks5:': 1080 };
/** HTTP/1.1 has no ping, so this is what finds a watch's dead connection. */
export const TCP_KEEP_ALIVE_MS = 30_000;

function addressOf({ hostname, port, protocol }: URL): { host: string; port: number } {
  return { host: withoutBrackets(hostname), port: Number(port || DEFAULT_PORTS[protocol]) };
}

async function openTcp(url: URL, keep: Keep): Promise<Socket> {
  const options = { noDelay: true, keepAlive: true, keepAliveInitialDelay: TCP_KEEP_ALIVE_MS };
  const socket = keep(connect({ ...addressOf(url), ...options }));
  await once(socket, 'connect');
  return socket;
}

/** Starts TLS on a socket, if the URL asks for it. */
async function secure(socket: Socket, url: URL, tls: ConnectionOptions, keep: Keep): Promise<Socket> {
  if (url.protocol !== 'https:') return socket;
  const host = tls.servername ?? addressOf(url).host;
  // The certificate is checked against the host. Only a name may also be sent to the server.
  const servername = isIP(host) ? undefined : host;
  const secured = keep(connectTls({ ...tls, socket, host, servername }));
  await once(secured, 'secureConnect');
  return secured;
}

async function tunnel(socket: Socket, proxy: URL, server: URL): Promise<Socket> {
  const [userId, password] = [proxy.username, proxy.password].map(decodeURIComponent);
  const destination = addressOf(server);
  if (proxy.protocol === 'socks5:') {
    const { SocksClient } = await import('socks');
    const options = { proxy: { ...addressOf(proxy), type: 5, userId, password }, destination } as const;
    return (await SocksClient.createConnection({ ...options, command: 'connect', existing_socket: socket }))
      .socket;
  }
  const path = `${server.hostname}:${destination.port}`;
  const basic = Buffer.from(`${userId}:${password}`).toString('base64');
  const headers = { host: path, ...(userId && { 'proxy-authorization': `Basic ${basic}` }) };
  const asked = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = (await once(asked, 'connect')) as [IncomingMessage];
  if (statusCode !== 200) throw new Error(`the proxy refused the tunnel with ${statusCode}`);
  return socket;
}

/** A socket to the API server, through its proxy if it has one, with the TLS handshake done. */
export async function dial(
  { origin, proxyUrl }: Target,
  tls: ConnectionOptions,
  keep: Keep,
): Promise<Socket> {
  const server = new URL(origin);
  const proxy = proxyUrl === undefined ? undefined : new URL(proxyUrl);
  const socket = await openTcp(proxy ?? server, keep);
  const route = proxy ? await tunnel(await secure(socket, proxy, {}, keep), proxy, server) : socket;
  return secure(route, server, tls, keep);
}
