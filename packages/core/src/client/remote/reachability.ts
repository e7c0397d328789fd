import type { Actor } from 'xstate';
import { ApiError, type FailedRequest } from '../../api/api-error.ts';
import type { Cluster } from '../../api/cluster.ts';
import { dotted, rootActor } from '../../base/actors.ts';
import { messageOf } from '../../base/errors.ts';
import type { Runtime } from '../../base/runtime.ts';
import { remoteMachine, type RemoteHost } from './machine.ts';

/** A cluster that was opened for a manager, and is closed by it. */
export interface RemoteCluster extends Cluster {
  /** Rejects if the server gives no answer. Without this, the cluster is never taken for unreachable. */
  probe?(signal: AbortSignal): Promise<void>;
  close?(): Promise<void>;
}

const SLOW_MS = 1_000;

interface Pending {
  readonly startedAtMs: number;
  fail(): void;
}

/** A remote actor, and the requests that it watches over. */
export class Reachability implements RemoteHost {
  /** Why the cluster is unreachable, while it is. */
  error: string | undefined;
  /** Why the last request got no answer, or was not let in. A refused connection fails at once, and starts no probe. */
  lastError: string | undefined;
  readonly #name: string;
  readonly #cluster: RemoteCluster;
  readonly #runtime: Runtime;
  readonly #actor: Actor<typeof remoteMachine>;
  /** Oldest first. */
  readonly #pending = new Set<Pending>();

  constructor(name: string, cluster: RemoteCluster, runtime: Runtime) {
    this.#name = name;
    this.#cluster = cluster;
    this.#runtime = runtime;
    this.#actor = rootActor(
      runtime,
      remoteMachine,
      { host: this },
      { role: 'remote', key: name },
      (error) => {
        runtime.logger.error(`The check of the cluster ${name} crashed`, { error: messageOf(error) });
      },
    ).start();
    this.#actor.send({ type: 'START' });
  }

  get state(): string {
    return dotted(this.#actor.getSnapshot().value);
  }

  /** Sends a request, unless the cluster is unreachable, and fails it as soon as the cluster is found to be. */
  guard<T>(
    request: FailedRequest,
    signal: AbortSignal | undefined,
    send: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const unreachable = (): ApiError =>
      new ApiError(request, {
        code: 0,
        message: `the cluster ${this.#name} is unreachable: ${this.error ?? ''}`,
      });
    if (this.#actor.getSnapshot().matches({ running: 'unreachable' })) return Promise.reject(unreachable());
    const controller = new AbortController();
    const abort = (): void => {
      controller.abort(signal?.reason);
    };
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    return new Promise<T>((resolve, reject) => {
      const pending = {
        startedAtMs: this.#runtime.clock.monotonicMs(),
        fail(): void {
          reject(unreachable());
          controller.abort(unreachable());
        },
      };
      this.#pending.add(pending);
      if (this.#cluster.probe) this.#actor.send({ type: 'REQUEST' });
      const answer = send(controller.signal);
      answer.then(
        () => (this.lastError = undefined),
        (error: unknown) => {
          if (error instanceof ApiError)
            this.lastError = [0, 401].includes(error.code) ? error.message : undefined;
        },
      );
      void answer.then(resolve, reject).finally(() => {
        this.#pending.delete(pending);
        signal?.removeEventListener('abort', abort);
      });
    });
  }

  stop(): void {
    this.#actor.send({ type: 'STOP' });
    this.#actor.stop();
  }

  hasRequests(): boolean {
    return this.#pending.size > 0;
  }

  hasSlowRequest(): boolean {
    const [oldest] = this.#pending;
    return oldest !== undefined && this.#runtime.clock.monotonicMs() - oldest.startedAtMs >= SLOW_MS;
  }

  async probe(signal: AbortSignal): Promise<void> {
    await this.#cluster.probe?.(signal);
  }

  reportUnreachable(error: unknown): void {
    this.error = error === undefined ? 'it does not answer' : messageOf(error);
    this.#runtime.logger.warn(`The cluster ${this.#name} is unreachable`, { error: this.error });
    for (const pending of this.#pending) pending.fail();
    this.#pending.clear();
  }

  reportReachable(): void {
    this.error = this.lastError = undefined;
    this.#runtime.logger.info(`The cluster ${this.#name} is reachable again`);
  }
}
