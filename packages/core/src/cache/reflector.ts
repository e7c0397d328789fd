import type { Actor } from 'xstate';
import type { ListRequest, WatchEvent } from '../api/cluster.ts';
import { currentVersion, listQuickly } from '../api/listing.ts';
import { isOlder, keyOf, type KubeObject } from '../api/object.ts';
import type { ListWatch } from '../api/resource.ts';
import { dotted, rootActor } from '../base/actors.ts';
import { deferred, type Deferred } from '../base/deferred.ts';
import { messageOf } from '../base/errors.ts';
import { isEqual } from '../base/json.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Ingest } from './ingest.ts';
import { informerMachine, type InformerEvent, type InformerHost } from './machine.ts';
import { Store, type Change } from './store.ts';

export interface WatchSnapshot {
  readonly kind: string;
  readonly namespace?: string;
  readonly selector?: string;
  /** The informer machine's state. */
  readonly state: string;
  /** Why it is failing, while it is. */
  readonly error?: string;
}

export interface WatchTimings {
  readonly idleTimeoutMs: number;
  readonly minBackoffMs: number;
  readonly maxBackoffMs: number;
}

export interface ReflectorSettings {
  readonly runtime: Runtime;
  readonly source: ListWatch;
  readonly scope: Omit<ListRequest, 'signal' | 'limit' | 'continue' | 'notOlderThan'>;
  readonly timings: WatchTimings;
  readonly ingest: Ingest;
  readonly hasListeners: () => boolean;
  readonly onChange: (change: Change) => void;
  readonly onDeleted: (uid: string) => void;
}

/** One failure is routine. From this many in a row, the process is not ready. */
const FAILURES_UNTIL_UNREADY = 2;

/** An informer actor, and the store that it fills from one namespace, or from all. */
export class Reflector implements InformerHost {
  readonly store = new Store();
  readonly scope: ReflectorSettings['scope'];
  hasWrongScope = false;
  readonly #settings: ReflectorSettings;
  readonly #label: string;
  #actor: Actor<typeof informerMachine>;
  readonly #synced = deferred();
  /** Resolved by the next list to begin. */
  #refreshing: Deferred<void> | undefined;
  #heardAtMs = 0;
  #lastError: string | undefined;

  constructor(settings: ReflectorSettings) {
    const { type, namespace } = settings.scope;
    this.#settings = settings;
    this.scope = settings.scope;
    this.#label = namespace ? `${type.kind} in ${namespace}` : type.kind;
    this.#actor = this.#newActor();
  }

  get synced(): Promise<void> {
    return this.#synced.promise;
  }

  start(): void {
    this.#actor.send({ type: 'START' });
  }

  stop(): void {
    this.#actor.send({ type: 'STOP' });
  }

  /** Resolves once the cache is no older than this call. */
  refresh(): Promise<void> {
    this.#refreshing ??= deferred();
    this.#actor.send({ type: 'RELIST' });
    return this.#refreshing.promise;
  }

  /** Why the cache cannot be trusted, if it cannot. */
  problem(): string | undefined {
    const why = this.#lastError ? `: ${this.#lastError}` : '';
    if (this.store.version === undefined) return `the cache of ${this.#label} has not synced${why}`;
    const { failures } = this.#actor.getSnapshot().context;
    return failures >= FAILURES_UNTIL_UNREADY ? `the watch of ${this.#label} keeps failing${why}` : undefined;
  }

  snapshot(): WatchSnapshot {
    const { type, namespace, labelSelector, fieldSelector } = this.scope;
    const { value, context } = this.#actor.getSnapshot();
    const selector = [labelSelector, fieldSelector].filter(Boolean).join(' ');
    return {
      kind: type.kind,
      ...(namespace && { namespace }),
      ...(selector && { selector }),
      state: dotted(value),
      ...(context.failures > 0 && { error: this.#lastError }),
    };
  }

  async list(signal: AbortSignal): Promise<void> {
    const { source, hasListeners, onChange } = this.#settings;
    const startTick = this.store.tick();
    const isFirst = this.store.version === undefined;
    const listed = new Map<string, KubeObject>();
    const add = (raw: KubeObject): void => {
      const object = this.#ingest(raw);
      if (!object) return;
      // Keeping the object that is already cached lets a relist fit in the memory of one list.
      const key = keyOf(object.metadata);
      const known = isFirst ? undefined : this.store.watched(key);
      const isKnown =
        known?.metadata.resourceVersion === object.metadata.resourceVersion && isEqual(known, object);
      listed.set(key, isKnown ? known : object);
    };
    const version = await listQuickly(source, { ...this.scope, signal }, add, () => {
      listed.clear();
    });
    signal.throwIfAborted();
    for (const change of this.store.replace(listed, version, startTick, hasListeners())) onChange(change);
    this.#synced.resolve();
    this.#refreshing?.resolve();
    this.#refreshing = undefined;
  }

  async canResume(signal: AbortSignal): Promise<boolean> {
    const version = await currentVersion(this.#settings.source, { ...this.scope, signal });
    return !isOlder(version, this.store.version ?? '');
  }

  watch(report: (event: InformerEvent) => void): () => void {
    const { source, runtime, timings } = this.#settings;
    const { clock, random } = runtime;
    // A quiet watch that the server ends on time is known to be alive, so it never meets the idle time-out.
    const timeoutSeconds = Math.max(1, Math.floor((timings.idleTimeoutMs * (0.7 + 0.2 * random())) / 1_000));
    const dueAtMs = (this.#heardAtMs = clock.monotonicMs()) + timeoutSeconds * 1_000;
    const fail = (error: unknown): void => {
      report({ type: 'BROKE', error });
    };
    let isOpen = false;
    try {
      const subscription = source
        .watch({ ...this.scope, resourceVersion: this.store.version ?? '', timeoutSeconds })
        .subscribe({
          next: (event) => {
            this.#heardAtMs = clock.monotonicMs();
            // A user's own watch function need not announce itself.
            if (!isOpen) report({ type: 'OPENED' });
            isOpen = true;
            if (event.type !== 'OPENED') this.#apply(event);
          },
          error: fail,
          complete: () => {
            report({ type: clock.monotonicMs() >= dueAtMs - timeoutSeconds * 10 ? 'TIMED_OUT' : 'CLOSED' });
          },
        });
      return () => {
        subscription.unsubscribe();
      };
    } catch (error) {
      fail(error);
      return () => undefined;
    }
  }

  patienceMs(): number {
    const { runtime, timings } = this.#settings;
    return this.#heardAtMs + timings.idleTimeoutMs - runtime.clock.monotonicMs();
  }

  backoffMs(failures: number): number {
    const { runtime, timings } = this.#settings;
    const baseMs = Math.min(timings.maxBackoffMs / 2, timings.minBackoffMs * 2 ** (failures - 1));
    return Math.min(timings.maxBackoffMs, Math.max(timings.minBackoffMs, baseMs * (1 + runtime.random())));
  }

  reportFailure(error: unknown): void {
    this.#lastError = messageOf(error);
    this.#settings.runtime.logger.warn(`Cannot follow ${this.#label}, and will try again`, {
      error: this.#lastError,
    });
  }

  reportRestart(): void {
    this.#settings.runtime.metrics.watchRestarted(this.scope.type.kind);
  }

  #apply(event: Exclude<WatchEvent, { type: 'OPENED' }>): void {
    if (event.type === 'BOOKMARK') {
      this.store.applyBookmark(event.resourceVersion);
      return;
    }
    const object = this.#ingest(event.object);
    if (!object) return;
    if (event.type === 'DELETED') this.#settings.onDeleted(object.metadata.uid);
    for (const change of this.store.applyEvent(keyOf(object.metadata), object, event.type === 'DELETED'))
      this.#settings.onChange(change);
  }

  #ingest(raw: KubeObject): KubeObject | undefined {
    if ((raw as Partial<KubeObject> | undefined)?.metadata?.name) {
      this.#checkScope(raw);
      return this.#settings.ingest(raw);
    }
    this.#settings.runtime.logger.warn('Skipped an object that has no name, and so no key', {
      kind: this.scope.type.kind,
    });
    return undefined;
  }

  /** A list of all namespaces has the same path in either scope, so the server does not notice the mistake. */
  #checkScope({ metadata }: KubeObject): void {
    const { kind, scope } = this.scope.type;
    const actual = metadata.namespace ? 'Namespaced' : 'Cluster';
    if (actual === scope || this.hasWrongScope) return;
    this.hasWrongScope = true;
    this.#settings.runtime.logger.warn(
      `${kind} is defined with scope: '${scope}', but its objects say '${actual}'. Correct its definition.`,
    );
  }

  #newActor(): Actor<typeof informerMachine> {
    const { runtime } = this.#settings;
    return rootActor(
      runtime,
      informerMachine,
      { host: this },
      { role: 'informer', key: this.#label },
      (error) => {
        runtime.logger.error(`The informer of ${this.#label} crashed, and will be replaced`, {
          error: messageOf(error),
        });
        this.#actor = this.#newActor();
        this.start();
      },
    ).start();
  }
}
