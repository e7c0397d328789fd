import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { isEqual } from '@kubeactor/core';
import { type HttpsOptions, Signer } from './signer.ts';
import type { Target } from './target.ts';

export interface Credentials {
  readonly headers: Readonly<Record<string, string | string[]>>;
  /** Stays the same object until a certificate changes, which is when sockets must be replaced. */
  readonly tls: Pick<ConnectionOptions, 'secureContext' | 'servername' | 'rejectUnauthorized'>;
}

/** A server that refuses every token must not have the plugin run for every request. */
const MIN_RENEWAL_GAP_MS = 1_000;

function headersOf({ headers, auth }: HttpsOptions): Credentials['headers'] {
  const all: Record<string, string | string[]> = { 'User-Agent': 'kubeactor' };
  if (auth) all.Authorization = `Basic ${Buffer.from(auth).toString('base64')}`;
  for (const [name, value] of Object.entries(headers)) {
    if (value) all[name] = typeof value === 'string' ? value.trim() : [...value];
  }
  return all;
}

function tlsOf({ ca, cert, key, servername, rejectUnauthorized }: HttpsOptions): Credentials['tls'] {
  if (ca !== undefined && !ca.includes('-----BEGIN')) {
    throw new Error(
      'its certificate-authority is not a PEM certificate. The -data form takes one in base64.',
    );
  }
  if (Boolean(cert) !== Boolean(key)) {
    throw new Error('it has only one of client-certificate and client-key. Give both.');
  }
  try {
    const secureContext = createSecureContext({ ca, cert, key });
    return { secureContext, servername, ...(rejectUnauthorized === false && { rejectUnauthorized }) };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(`its client-certificate and client-key are not a PEM pair (${code}). Replace them.`, {
      cause: error,
    });
  }
}

/** Keeps a target's credentials fresh. However many requests want them, one read runs at a time. */
export class CredentialStore {
  readonly #source: string;
  readonly #signer: Signer;
  readonly #maxAgeMs: number;
  #held: { readonly credentials: Credentials; readonly tlsText: string } | undefined;
  #loading: Promise<Credentials> | undefined;
  #readAtMs = -Infinity;
  #rejectedAtMs = -Infinity;
  #isRejected = false;

  constructor(target: Target, maxAgeMs: number) {
    this.#source = target.source;
    this.#signer = new Signer(target.credentials);
    this.#maxAgeMs = maxAgeMs;
  }

  /** Old credentials go on serving while new ones are read, and if they cannot be read. */
  current(): Credentials | undefined {
    if (!this.#held || this.#isRejected) return undefined;
    if (performance.now() - this.#readAtMs > this.#maxAgeMs) this.load().catch(() => undefined);
    return this.#held.credentials;
  }

  /** The server has refused these: requests are to wait for new ones. */
  reject(credentials: Credentials): void {
    if (credentials !== this.#held?.credentials) return;
    if (performance.now() - this.#rejectedAtMs < MIN_RENEWAL_GAP_MS) return;
    this.#rejectedAtMs = performance.now();
    this.#isRejected = true;
    this.#signer.forget();
  }

  /** Resolves to the very same object if nothing has changed. */
  load(): Promise<Credentials> {
    return (this.#loading ??= this.#read().finally(() => {
      this.#loading = undefined;
    }));
  }

  async #read(): Promise<Credentials> {
    this.#readAtMs = performance.now();
    try {
      const options = await this.#signer.read();
      const { ca, cert, key, servername, rejectUnauthorized } = options;
      const tlsText = [ca, cert, key, servername, rejectUnauthorized].join('\n');
      const old = this.#held;
      const tls = old?.tlsText === tlsText ? old.credentials.tls : tlsOf(options);
      const headers = headersOf(options);
      const isSame = old?.credentials.tls === tls && isEqual(old.credentials.headers, headers);
      this.#held = isSame ? old : { credentials: { headers, tls }, tlsText };
      this.#isRejected = false;
      return this.#held.credentials;
    } catch (error) {
      const { message } = error as Error;
      if (message.includes(this.#source)) throw error;
      throw new Error(`Cannot use ${this.#source}: ${message}`, { cause: error });
    }
  }
}
