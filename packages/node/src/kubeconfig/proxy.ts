import { BlockList, isIP } from 'node:net';

/** A variable of the environment that names a proxy. */
export interface ProxyVariable {
  readonly name: string;
  readonly url: string;
}

export const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/** `range` is an address, or a CIDR block. A malformed one covers nothing. */
function isInRange(address: string, range: string): boolean {
  const [, base = '', prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const maxBits = isIP(base) === 4 ? 32 : 128;
  const bits = Number(prefix ?? maxBits);
  if (!isIP(base) || !isIP(address) || bits > maxBits) return false;
  const familyOf = (ip: string): 'ipv4' | 'ipv6' => (isIP(ip) === 4 ? 'ipv4' : 'ipv6');
  const list = new BlockList();
  list.addSubnet(base, bits, familyOf(base));
  return list.check(address, familyOf(address));
}

export function isLoopback({ hostname }: URL): boolean {
  const host = withoutBrackets(hostname);
  return host === 'localhost' || isInRange(host, '127.0.0.0/8') || isInRange(host, '::1');
}

/** One entry of NO_PROXY, read as Go reads it. Node's libraries know no CIDR blocks, which clusters rely on. */
function covers(entry: string, server: URL): boolean {
  if (entry === '*') return true;
  const [, pattern = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (server.port || (server.protocol === 'https:' ? '443' : '80'))) return false;
  const host = withoutBrackets(server.hostname);
  if (isIP(host)) return isInRange(host, withoutBrackets(pattern));
  const domain = pattern.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

/** HTTPS_PROXY, or HTTP_PROXY for an http:// server, unless NO_PROXY covers the server. */
export function proxyVariableFor(server: URL, env: NodeJS.ProcessEnv): ProxyVariable | undefined {
  const upperCase = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const name = [upperCase, upperCase.toLowerCase()].find((candidate) => env[candidate]?.trim());
  const exceptions = (env.NO_PROXY || env.no_proxy)?.toLowerCase().match(/[^\s,]+/g) ?? [];
  if (!name || exceptions.some((entry) => covers(entry, server))) return undefined;
  const text = env[name]?.trim() ?? '';
  // Our SOCKS client always leaves names to the proxy, which is all that the "h" asks for.
  return { name, url: text.includes('://') ? text.replace(/^socks5h:/, 'socks5:') : `http://${text}` };
}
