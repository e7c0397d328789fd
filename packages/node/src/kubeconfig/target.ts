import type { Cluster, User } from '@kubernetes/client-node';

/** What kubeactor uses of a `KubeConfig` from `@kubernetes/client-node`, 1.4 or 2.x. */
export interface KubeConfigLike {
  getCurrentContext(): string;
  getContextObject(name: string): { readonly namespace?: string | undefined } | null;
  getCurrentCluster(): { readonly server: string; readonly proxyUrl?: string | undefined } | null;
  applyToHTTPSOptions(options: object): Promise<void>;
}

/** A kubeconfig's user, with what kubectl reads and client-node does not. */
export interface UserEntry extends User {
  readonly tokenFile?: string | undefined;
  readonly impersonateUid?: string | undefined;
  readonly impersonateGroups?: readonly string[] | undefined;
  readonly impersonateExtra?: Readonly<Record<string, readonly string[]>> | undefined;
}

export interface Entries {
  readonly cluster: Cluster;
  readonly user: UserEntry;
}

/** An API server, and where the credentials for it are. */
export interface Target {
  readonly origin: string;
  readonly host: string;
  /** Empty, or the path before `/api` with no trailing slash. */
  readonly basePath: string;
  readonly proxyUrl: string | undefined;
  /** The server, and any proxy, with no password in either. */
  readonly description: string;
  /** The context's namespace, or the Pod's. */
  readonly namespace: string | undefined;
  /** Where this came from, for errors: a file, say. */
  readonly source: string;
  /** Entries are read afresh at each call, so that a rewritten kubeconfig takes effect. */
  readonly credentials: KubeConfigLike | (() => Entries);
}

function urlOf(text: string, field: string, protocols: RegExp, source: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && protocols.test(url.protocol)) return url;
  throw new Error(`Cannot use ${source}: its ${field} is not a usable URL. Write it like https://host:6443.`);
}

export function targetOf(
  cluster: NonNullable<ReturnType<KubeConfigLike['getCurrentCluster']>>,
  rest: Pick<Target, 'namespace' | 'source' | 'credentials'>,
): Target {
  const text = cluster.server.trim();
  const server = urlOf(text.includes('://') ? text : `https://${text}`, 'server', /^https?:$/, rest.source);
  const proxy = cluster.proxyUrl
    ? urlOf(cluster.proxyUrl, 'proxy-url', /^(https?|socks5):$/, rest.source)
    : undefined;
  return {
    ...rest,
    origin: server.origin,
    host: server.host,
    basePath: server.pathname.replace(/\/+$/, ''),
    proxyUrl: proxy?.href,
    description: proxy ? `${server.origin}, or its proxy ${proxy.host},` : server.origin,
  };
}
