import type { UserEntry } from './target.ts';

interface AuthProvider {
  readonly name?: string;
  readonly config?: { readonly 'id-token'?: unknown } | null;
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

/** The Authorization header of `gcp`, `azure` or `tokenFile`, which kubectl no longer has and client-node does. */
export async function legacyAuthorizationOf({ name, authProvider }: UserEntry): Promise<string | undefined> {
  const config = new (await import('@kubernetes/client-node')).KubeConfig();
  config.loadFromClusterAndUser(
    { name, server: 'https://unused.invalid', skipTLSVerify: false },
    { name, authProvider: authProvider as unknown },
  );
  const headers: { Authorization?: string } = {};
  try {
    await config.applyToHTTPSOptions({ headers });
  } catch (error) {
    // A parser's message quotes what the provider's command printed, which may be the token.
    const fault =
      error instanceof SyntaxError ? 'its command printed no JSON' : (error as Error).message.trim();
    // eslint-disable-next-line preserve-caught-error -- Logs show a cause's message too.
    throw new Error(`its auth-provider failed (${fault}). Log in again.`);
  }
  return headers.Authorization;
}
