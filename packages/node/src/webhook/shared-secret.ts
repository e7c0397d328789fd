import { isEqual, keyOf, type Runtime } from '@kubeactor/core';
import { Secret } from '@kubeactor/core/kinds';
import type { DirectClient } from './direct-client.ts';
import {
  afterStep,
  nextStep,
  readCertificates,
  secretDataOf,
  type Certificates,
  type RenewalStep,
} from './renewal.ts';
import type { Registration } from './settings.ts';

const STEP_MESSAGES: Readonly<Record<RenewalStep['name'], string>> = {
  publish: 'Made a new CA and certificate for the webhooks',
  switch: 'Switched the webhooks to the new certificate',
  drop: "Dropped the webhooks' old CA",
};

/**
 * The Secret through which the replicas share their certificates. No replica leads: each write names the
 * resourceVersion that it read, so of two that race, one loses and reads the winner's.
 */
export class SharedSecret {
  readonly #client: DirectClient;
  readonly #registration: Registration;
  readonly #runtime: Runtime;
  #latest: Certificates | undefined;
  #resourceVersion = '';
  /** By this replica's own monotonic clock, so that the waits of a renewal do not rest on clocks agreeing. */
  #publishedAtMs: number | undefined;

  constructor(client: DirectClient, registration: Registration, runtime: Runtime) {
    this.#client = client;
    this.#registration = registration;
    this.#runtime = runtime;
  }

  /** What the Secret holds, having filled it if it was missing or unusable. */
  async read(): Promise<Certificates> {
    const { secret: ref } = this.#registration;
    // An apply, unlike a create, is something that RBAC can limit to one name.
    const secret = (await this.#client.get(Secret, ref)) ?? (await this.#client.apply(Secret, ref, {}));
    this.#resourceVersion = secret.metadata.resourceVersion;
    const stored = readCertificates(secret.data);
    // A Secret that was deleted is filled with the certificate that is still being served, and a renewal begins.
    if (!stored) return this.#take('publish');
    if (!isEqual(stored, this.#latest)) this.#publishedAtMs = undefined;
    return (this.#latest = stored);
  }

  /**
   * Call it once each caBundle holds what `read` gave. `wasStale` says that one had to be written. It takes the
   * renewal's next step if that is due, and resolves to how long to wait before the next `read`.
   */
  async advance(certificates: Certificates, wasStale: boolean): Promise<number> {
    const { clock } = this.#runtime;
    if (wasStale || this.#publishedAtMs === undefined) this.#publishedAtMs = clock.monotonicMs();
    const publishedForMs = clock.monotonicMs() - this.#publishedAtMs;
    const step = nextStep(certificates, this.#registration.host, clock.wallMs(), publishedForMs);
    if (step.waitMs > 0) return step.waitMs;
    await this.#take(step.name);
    return 0;
  }

  async #take(step: RenewalStep['name']): Promise<Certificates> {
    const { clock, logger } = this.#runtime;
    const { secret: ref, host } = this.#registration;
    const certificates = await afterStep(step, this.#latest, host, clock.wallMs());
    const data = secretDataOf(certificates);
    const { metadata } = await this.#client.patch(Secret, ref, this.#resourceVersion, { data });
    this.#resourceVersion = metadata.resourceVersion;
    logger.info(STEP_MESSAGES[step], { secret: keyOf(ref) });
    this.#publishedAtMs = undefined;
    return (this.#latest = certificates);
  }
}
