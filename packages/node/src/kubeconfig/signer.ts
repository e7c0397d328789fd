import { readFile } from 'node:fs/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Entries, Target, UserEntry } from './target.ts';

/** Credentials in the form that client-node's `applyToHTTPSOptions` gives them. */
export interface HttpsOptions {
  ca?: string | Buffer | undefined;
  cert?: string | Buffer | undefined;
  key?: string | Buffer | undefined;
  servername?: string | undefined;
  rejectUnauthorized?: boolean | undefined;
  /** `user:password` */
  auth?: string | undefined;
  headers: Record<string, string | readonly string[] | undefined>;
}

interface ExecConfig {
  readonly command?: string;
  readonly apiVersion?: string;
  readonly env?: readonly object[] | null;
  readonly provideClusterInfo?: boolean;
  readonly installHint?: string;
}

async function read(field: string, path: string | undefined, base64?: string): Promise<string | undefined> {
  if (base64) return Buffer.from(base64, 'base64').toString();
  if (!path) return undefined;
  try {
    return await readFile(path, 'utf8');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(`its ${field} ${path} cannot be read (${code}). Check the path.`, { cause: error });
  }
}

function impersonation(user: UserEntry): HttpsOptions['headers'] {
  const extras = Object.entries(user.impersonateExtra ?? {});
  return {
    'Impersonate-User': user.impersonateUser,
    'Impersonate-Uid': user.impersonateUid,
    'Impersonate-Group': user.impersonateGroups,
    ...Object.fromEntries(
      extras.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values]),
    ),
  };
}

async function storedOptions({ cluster, user }: Entries): Promise<HttpsOptions> {
  const token = ((await read('tokenFile', user.tokenFile)) ?? user.token)?.trim();
  return {
    ca: await read('certificate-authority', cluster.caFile, cluster.caData),
    cert: await read('client-certificate', user.certFile, user.certData),
    key: await read('client-key', user.keyFile, user.keyData),
    servername: cluster.tlsServerName,
    rejectUnauthorized: cluster.skipTLSVerify ? false : undefined,
    auth: user.username ? `${user.username}:${user.password ?? ''}` : undefined,
    headers: { Authorization: token && `Bearer ${token}`, ...impersonation(user) },
  };
}

/** Adds the variable through which kubectl tells a plugin what it wants, and client-node does not. */
function withExecInfo(exec: ExecConfig, server: string, ca: HttpsOptions['ca']): ExecConfig {
  const cluster = { server, 'certificate-authority-data': ca && Buffer.from(ca).toString('base64') };
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? cluster : undefined };
  const value = JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec });
  return { ...exec, env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }] };
}

function pluginFault(error: unknown, exec: ExecConfig | undefined): Error {
  const plugin = `its credential plugin${exec?.command ? ` ${exec.command}` : ''}`;
  if ((error as NodeJS.ErrnoException).code === 'ENOENT') {
    return new Error(`${plugin} was not found. ${exec?.installHint?.trim() ?? 'Install it.'}`);
  }
  // A parser's message quotes what the plugin printed, which may be the token.
  const isGarbled = error instanceof SyntaxError || error instanceof TypeError;
  const fault = isGarbled ? 'printed no ExecCredential' : `failed (${(error as Error).message.trim()})`;
  return new Error(`${plugin} ${fault}. Run it by hand, or log in again.`);
}

/**
 * Reads a target's credentials. Plugins and auth providers are client-node's work; certificates and
 * tokens are only files, and an operator in a Pod should not load all of client-node to read two.
 */
export class Signer {
  readonly #source: Target['credentials'];
  /** It remembers a plugin's answer until that expires. */
  #plugins: KubeConfig | undefined;

  constructor(source: Target['credentials']) {
    this.#source = source;
  }

  /** Makes the next `read` run the plugin, even if its last answer has not expired. */
  forget(): void {
    this.#plugins = undefined;
  }

  async read(): Promise<HttpsOptions> {
    if (typeof this.#source !== 'function') {
      const options: HttpsOptions = { headers: {} };
      await this.#source.applyToHTTPSOptions(options).catch((error: unknown) => {
        throw error instanceof SyntaxError ? pluginFault(error, undefined) : error;
      });
      return options;
    }
    const { cluster, user } = this.#source();
    const options = await storedOptions({ cluster, user });
    if (options.headers.Authorization || !(user.exec || user.authProvider)) return options;

    const plugins = this.#plugins ?? new (await import('@kubernetes/client-node')).KubeConfig();
    this.#plugins = plugins;
    const exec = user.exec ? withExecInfo(user.exec as ExecConfig, cluster.server, options.ca) : undefined;
    // Given no more than this, it adds the plugin's answer and overwrites nothing.
    plugins.loadFromClusterAndUser(
      { name: cluster.name, server: 'https://unused.invalid', skipTLSVerify: false },
      { name: user.name, exec, authProvider: user.authProvider as unknown },
    );
    await plugins.applyToHTTPSOptions(options as object).catch((error: unknown) => {
      throw pluginFault(error, exec);
    });
    return options;
  }
}
