import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isEqual, messageOf, type Cancel, type Runtime } from '@kubeactor/core';
import { certificateOf, issuersIn, type KeyPair } from './key-pair.ts';

const POLL_MS = 1_000;

export interface FileCertificates {
  readonly serving: KeyPair;
  /** `ca.crt`, or else a certificate that signed itself. With neither, the API server's own roots must do. */
  readonly bundle: string | undefined;
}

/** A folder whose certificate someone else renews. It is polled: a file watch is lost when the kubelet swaps a symlink. */
export class CertificateFiles {
  readonly #folder: string;
  readonly #runtime: Runtime;
  readonly #purpose: string;
  #cancel: Cancel | undefined;
  #isStopped = false;

  constructor(folder: string, runtime: Runtime, purpose: 'webhooks' | 'metrics') {
    this.#purpose = purpose;
    this.#folder = folder;
    this.#runtime = runtime;
  }

  /** Calls back with the first certificate, and then with each new one. Rejects if there is no first. */
  async follow(onChange: (certificates: FileCertificates) => void): Promise<void> {
    const { clock, logger } = this.#runtime;
    let latest = await this.#read();
    let failures = 0;
    const poll = async (): Promise<void> => {
      try {
        const found = await this.#read();
        failures = 0;
        if (this.#isStopped || isEqual(found, latest)) return;
        onChange((latest = found));
        logger.info(`Loaded a new certificate for the ${this.#purpose}`, { path: this.#folder });
      } catch (error) {
        // One failure may be a read in the middle of a swap.
        if (++failures === 2) logger.warn(`${messageOf(error)} The earlier certificate is still served.`);
      }
    };
    const schedule = (): void => {
      if (this.#isStopped) return;
      this.#cancel = clock.after(POLL_MS, () => void poll().then(schedule), { background: true });
    };
    onChange(latest);
    schedule();
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancel?.();
  }

  async #read(): Promise<FileCertificates> {
    const read = (name: string): Promise<string> =>
      readFile(join(this.#folder, name), 'utf8').catch((cause: NodeJS.ErrnoException) => {
        throw new Error(`Cannot read the ${this.#purpose}' ${name} in ${this.#folder} (${cause.code}).`);
      });
    const serving = { cert: await read('tls.crt'), key: await read('tls.key') };
    if (!certificateOf(serving))
      throw new Error(`tls.crt and tls.key in ${this.#folder} are not a certificate and its key, in PEM.`);
    const ca = await read('ca.crt').catch(() => '');
    return { serving, bundle: ca || issuersIn(serving.cert, serving) || undefined };
  }
}
