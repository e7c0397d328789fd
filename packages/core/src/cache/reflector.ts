import type { Subject } from 'rxjs';
import type { Actor } from 'xstate';
import { ApiError, isNotFound } from '../api/api-error.ts';
import type { ListRequest, WatchEvent } from '../api/cluster.ts';
import { currentVersion, listQuickly } from '../api/listing.ts';
import { hasReached, keyOf, type KubeObject } from '../api/object.ts';
import type { ListWatch } from '../api/resource.ts';
import { dotted, rootActor } from '../base/actors.ts';
import { deferred, type Deferred } from '../base/deferred.ts';
import { messageOf, toError } from '../base/errors.ts';
import { extended, isEqual } from '../base/json.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Ingest } from './ingest.ts';
import { ListPacer } from './list-pacer.ts';
import { informerMachine, type InformerEvent, type InformerHost } from './machine.ts';
import { PacedSource } from './paced-source.ts';
import type { Packer } from './packer.ts';
import { Store, type Change } from './store.ts';

export interface WatchSnapshot {
  readonly kind: string;
  readonly namespace?: string;
  readonly selector?: string;
  /** For a watch of another cluster. */
  readonly cluster?: string;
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

/** `synced` is a first list, `listed` a later one, and `served` and `missing` are an optional kind coming and going. */
export type ReflectorNews = 'synced' | 'listed' | 'served' | 'missing' | 'failed';

/** What all the watches of one cluster share. */
export interface WatchEnvironment {
  readonly runtime: Runtime;
  readonly timings: WatchTimings;
  /** Names a remote cluster. */
  readonly clusterName?: string | undefined;
  readonly onDeleted: (uid: string) => void;
}

interface ReflectorSettings extends WatchEnvironment {
  readonly source: ListWatch;
  readonly scope: Omit<ListRequest, 'signal' | 'limit' | 'continue' | 'notOlderThan'>;
  readonly isOptional: boolean;
  /** Whether its cache goes on without it, since it is forbidden. */
  readonly isLeftOut: () => boolean;
  readonly ingest: Ingest;
  readonly packer: Packer | undefined;
  readonly onNews: (news: ReflectorNews) => void;
  readonly changes: Subject<Change>;
}

/** One failure is routine. From this many in a row, the process is not ready. */
const FAILURES_UNTIL_UNREADY = 2;

/** An informer actor, and the store that it fills from one namespace, or from all. */
export class Reflector implements InformerHost {
  readonly store = new Store();
  readonly pacer: ListPacer;
  readonly scope: ReflectorSettings['scope'];
  hasWrongScope = false;
  /** Whether the kind is optional, and the server's last word was that it has no such kind. */
  isMissing = false;
  /** Why the last list or watch failed, until one of the same sort has worked. */
  failure: Error | undefined;
  /**
   * When it last got a list or a change, by the monotonic clock. A server that has lost its storage still opens
   * watches and sends bookmarks, so those do not count.
   */
  answeredAtMs = -Infinity;
  /** What a list under way has brought so far. */
  listing: ReadonlyMap<string, KubeObject> | undefined;
  readonly #settings: ReflectorSettings;
  readonly #source: PacedSource;
  readonly #label: string;
  #actor: Actor<typeof informerMachine>;
  /** Resolved by the next list to begin. */
  #refreshing: Deferred<void> | undefined;
  #heardAtMs = 0;
  #lastError: string | undefined;

  constructor(settings: ReflectorSettings) {
    const { type, namespace } = settings.scope;
    this.#settings = settings;
    this.#source = new PacedSource(settings.source, settings.runtime);
    this.pacer = new ListPacer(type.kind, this.store, settings.runtime);
    this.scope = settings.scope;
    this.#label = namespace ? `${type.kind} in ${namespace}` : type.kind;
    if (settings.clusterName) this.#label += ` on ${settings.clusterName}`;
    this.#actor = this.#newActor();
  }

  get hasListed(): boolean {
    return this.store.version !== undefined;
  }

  get isForbidden(): boolean {
    return this.failure instanceof ApiError && this.failure.code === 403;
  }

  start(): void {
    this.#actor.send({ type: 'START' });
  }

  stop(): void {
    this.#actor.send({ type: 'STOP' });
    this.pacer.stop();
    this.#endRefresh();
  }

  /** Resolves once the cache is no older than this call, or is one that nobody reads. */
  async refresh(): Promise<void> {
    if (this.#actor.getSnapshot().matches('stopped')) return;
    this.#actor.send({ type: 'RELIST' });
    if (this.hasListed) await (this.#refreshing ??= deferred()).promise;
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
      ...(this.#settings.clusterName && { cluster: this.#settings.clusterName }),
      state: dotted(value),
      ...(context.failures > 0 && { error: this.#lastError }),
    };
  }

  async list(signal: AbortSignal): Promise<void> {
    const { runtime, packer } = this.#settings;
    const startTick = this.store.tick();
    const isFirst = this.store.version === undefined;
    const listed = new Map<string, KubeObject>();
    this.listing = listed;
    const add = (raw: KubeObject): void => {
      const object = this.#ingest(raw);
      if (!object) return;
      // Keeping the object that is already cached lets a relist fit in the memory of one list.
      const key = keyOf(object.metadata);
      const known = isFirst ? undefined : this.store.watched(key);
      const isKnown =
        known?.metadata.resourceVersion === object.metadata.resourceVersion && isEqual(known, object);
      listed.set(key, isKnown ? known : (packer?.pack(object, known) ?? object));
    };
    let version: string;
    try {
      version = await listQuickly(this.#source, extended(this.scope, { signal }), add, () => listed.clear());
      // A controller that starts meanwhile may add an index.
      for (let prepared = 0; prepared < this.store.objects.indexCount;) {
        prepared = this.store.objects.indexCount;
        await this.pacer.prepareIndexes(listed, signal);
      }
    } finally {
      if (this.listing === listed) this.listing = undefined;
    }
    signal.throwIfAborted();
    this.answeredAtMs = runtime.clock.monotonicMs();
    const news = isFirst ? 'synced' : this.isMissing ? 'served' : 'listed';
    if (this.isMissing) runtime.logger.info(`${this.#label} is now served, and is watched`);
    this.isMissing = false;
    this.failure = undefined;
    this.#replace(listed, version, startTick, news);
    // The watch's changes must come after the list's.
    await this.pacer.whenAnnounced();
  }

  async canResume(signal: AbortSignal): Promise<boolean> {
    const version = await currentVersion(this.#settings.source, { ...this.scope, signal });
    return hasReached(version, this.store.version ?? '0');
  }

  watch(report: (event: InformerEvent) => void): () => void {
    const { runtime, timings } = this.#settings;
    const { clock, random } = runtime;
    // A quiet watch that the server ends on time is known to be alive, so it never meets the idle time-out.
    const timeoutSeconds = Math.max(1, Math.floor((timings.idleTimeoutMs * (0.5 + 0.4 * random())) / 1_000));
    const dueAtMs = (this.#heardAtMs = clock.monotonicMs()) + timeoutSeconds * 1_000;
    const fail = (error: unknown): void => {
      report({ type: 'BROKE', error });
    };
    let isOpen = false;
    try {
      const subscription = this.#source
        .watch(extended(this.scope, { resourceVersion: this.store.version ?? '', timeoutSeconds }))
        .subscribe({
          next: (event) => {
            this.#heardAtMs = clock.monotonicMs();
            // A user's own watch function need not announce itself.
            if (!isOpen) report({ type: 'OPENED' });
            isOpen = true;
            this.failure = undefined;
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
    this.failure = toError(error);
    // A takeover must not wait for a namespace that is left out.
    if (this.#settings.isLeftOut()) this.#endRefresh();
    this.#settings.onNews('failed');
  }

  isKindMissing(error: unknown): boolean {
    return this.#settings.isOptional && isNotFound(error);
  }

  reportMissing(): void {
    this.failure = undefined;
    this.#endRefresh();
    if (this.isMissing) return;
    this.isMissing = true;
    this.#settings.runtime.logger.info(`${this.#label} is not served, and will be watched once it is`);
    this.#replace(new Map(), '0', this.store.tick(), this.hasListed ? 'missing' : 'synced');
  }

  reportRestart(): void {
    this.#settings.runtime.metrics.watchRestarted(this.scope.type.kind);
  }

  #replace(listed: Map<string, KubeObject>, version: string, startTick: number, news: ReflectorNews): void {
    const { changes, onNews } = this.#settings;
    this.pacer.announce(this.store.replace(listed, version, startTick, changes.observed), changes);
    this.#endRefresh();
    this.pacer.afterAnnouncing(() => onNews(news));
  }

  #endRefresh(): void {
    this.#refreshing?.resolve();
    this.#refreshing = undefined;
  }

  #apply(event: Exclude<WatchEvent, { type: 'OPENED' }>): void {
    if (event.type === 'BOOKMARK') {
      this.store.applyBookmark(event.resourceVersion);
      return;
    }
    this.answeredAtMs = this.#heardAtMs;
    const object = this.#ingest(event.object);
    if (!object) return;
    const { onDeleted, packer, changes } = this.#settings;
    const [key, isDeletion] = [keyOf(object.metadata), event.type === 'DELETED'];
    if (isDeletion) onDeleted(object.metadata.uid);
    const stored = packer && !isDeletion ? packer.pack(object, this.store.watched(key)) : object;
    for (const change of this.store.applyEvent(key, stored, isDeletion)) changes.next(change);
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
