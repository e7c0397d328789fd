import { readFile } from 'node:fs/promises';
import { messageOf, type JsonObject, type Logger } from '@kubeactor/core';
import { textOfFile } from '../text.ts';
import { outputOf } from './exec-plugin.ts';
import type { UserEntry } from './target.ts';

type ProviderConfig = Readonly<Record<string, string | undefined>>;

interface AuthProvider {
  readonly name?: string;
  readonly config?: ProviderConfig | null;
}

const LOG_IN =
  'Any kubectl command renews it in the file, and an exec plugin such as kubelogin does so unattended.';

/** Undefined for a token that is no JWT, which only the server can judge. */
function expiryOf(token: string): Date | undefined {
  try {
    const { exp } = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()) as {
      exp?: unknown;
    };
    return typeof exp === 'number' ? new Date(exp * 1000) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The token of an `oidc` auth-provider, or undefined for any other user. We do not refresh it: a refresh token
 * is often good for one use, so spending it without rewriting the kubeconfig would log kubectl out.
 */
export function idTokenOf(user: UserEntry): string | undefined {
  const provider = user.authProvider as AuthProvider | null | undefined;
  if (provider?.name !== 'oidc') return undefined;
  const token = provider.config?.['id-token'];
  if (typeof token !== 'string' || !token) {
    throw new Error(`its oidc auth-provider has no id-token, and kubeactor does not fetch one. ${LOG_IN}`);
  }
  const expiry = expiryOf(token);
  if (expiry && expiry.getTime() <= Date.now()) {
    throw new Error(
      `its OIDC id-token expired at ${expiry.toISOString()}, and kubeactor does not refresh it. ${LOG_IN}`,
    );
  }
  return token;
}

function hasExpired({ expiry, 'expires-on': expiresOn }: ProviderConfig): boolean {
  return (expiry ? Date.parse(expiry) : Number(expiresOn || NaN) * 1000) < Date.now();
}

/** Runs a provider's `cmd-path`, and finds the token in its JSON by a path such as `{.credential.access_token}`. */
async function tokenFromCommand(
  config: ProviderConfig,
  signal: AbortSignal,
  logger: Logger,
): Promise<string> {
  const { 'cmd-path': path, 'cmd-args': args = '', 'token-key': key = '{.access_token}' } = config;
  if (!path) throw new Error('its token has expired');
  // The arguments are one string, in a shell's syntax.
  const invocation = {
    command: 'sh',
    args: ['-c', `exec "$0" ${args}`, path],
    env: {},
    installHint: undefined,
  };
  const output = await outputOf(invocation, signal, logger);
  const names = key.match(/[^{}.[\]'"]+/g) ?? [];
  const token = names.reduce<unknown>(
    (value, name) => (value as JsonObject | undefined)?.[name],
    JSON.parse(output),
  );
  if (typeof token === 'string') return token;
  throw new Error(`its command printed no token at ${key}`);
}

/**
 * The token of `gcp`, `azure` or a `tokenFile` provider, which kubectl no longer has and client-node does.
 * Importing client-node for them would add some 15 MB to every bundle.
 */
export async function legacyTokenOf(
  user: UserEntry,
  signal: AbortSignal,
  logger: Logger,
): Promise<string | undefined> {
  const provider = user.authProvider as AuthProvider;
  const config = provider.config ?? {};
  try {
    if (provider.name !== 'gcp' && provider.name !== 'azure')
      return config.tokenFile && textOfFile(await readFile(config.tokenFile));
    const stored = config['access-token'];
    return stored && !hasExpired(config) ? stored : await tokenFromCommand(config, signal, logger);
  } catch (error) {
    // A parser's message quotes what the provider's command printed, which may be the token.
    const fault = error instanceof SyntaxError ? 'its command printed no JSON' : messageOf(error).trim();
    // eslint-disable-next-line preserve-caught-error -- Logs show a cause's message too.
    throw new Error(`its auth-provider failed (${fault}). Log in again.`);
  }
}
