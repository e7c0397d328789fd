import { keyOf, type Ref } from '../../api/object.ts';
import { qualifiedName, type Resource } from '../../api/resource.ts';
import { dotted } from '../../base/actors.ts';
import { deferred, type Deferred } from '../../base/deferred.ts';
import { ensure } from '../../base/maps.ts';
import { noMetrics } from '../../base/metrics.ts';
import type { Caller } from '../caller.ts';
import { StatusHandler, type StatusEnvironment, type StatusOutcome } from './handler.ts';
import type { AnyStatusMutator } from './mutator.ts';

export function statusKeyOf(kind: Resource, key: string): string {
  return `${qualifiedName(kind)} ${key}`;
}

/** A manager's status handlers: one for each object with an update pending, whoever sent it. */
export class StatusHandlers {
  readonly #environment: StatusEnvironment;
  readonly #handlers = new Map<string, StatusHandler>();
  #flushed: Deferred<void> | undefined;
  #dryRuns = 0;

  constructor(environment: StatusEnvironment) {
    this.#environment = environment;
  }

  /** `controller` is the one whose key the handler is shown under. */
  update(
    caller: Caller,
    kind: Resource,
    ref: Ref,
    mutators: readonly AnyStatusMutator[],
    controller?: string,
  ): Promise<StatusOutcome> {
    const { clock } = this.#environment.runtime;
    const metrics = caller.isDryRun ? noMetrics : this.#environment.runtime.metrics;
    const startedAtMs = clock.monotonicMs();
    // A dry run must share its write with no other update.
    const id = statusKeyOf(kind, keyOf(ref)) + (caller.isDryRun ? ` dry run ${++this.#dryRuns}` : '');
    const handler = ensure(this.#handlers, id, () => {
      const place = {
        role: 'status',
        controller,
        key: controller === undefined ? `${kind.kind} ${keyOf(ref)}` : caller.key,
      } as const;
      return new StatusHandler(this.#environment, kind, ref, place, () => {
        this.#handlers.delete(id);
        if (this.#handlers.size === 0) this.#flushed?.resolve();
      });
    });
    const { promise, resolve, reject } = deferred<StatusOutcome>();
    handler.add({
      caller,
      mutators,
      uid: ref.uid,
      resolve(outcome) {
        metrics.statusUpdated(
          kind.kind,
          outcome === 'written' ? 'written' : 'noop',
          clock.monotonicMs() - startedAtMs,
        );
        resolve(outcome);
      },
      reject(error) {
        metrics.statusUpdated(kind.kind, 'failed', clock.monotonicMs() - startedAtMs);
        reject(error);
      },
    });
    return promise;
  }

  stateOf(kind: Resource, key: string): string | undefined {
    const handler = this.#handlers.get(statusKeyOf(kind, key));
    return handler && dotted(handler.actor.getSnapshot().value);
  }

  /** Resolves once no update is pending. */
  async flush(): Promise<void> {
    if (this.#handlers.size > 0) await (this.#flushed = deferred()).promise;
  }

  stop(): void {
    for (const { actor } of this.#handlers.values()) actor.send({ type: 'STOP' });
  }
}
