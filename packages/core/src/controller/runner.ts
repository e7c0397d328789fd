import type { Subscribable, Unsubscribable } from 'rxjs';
import type { CallerGroup } from '../client/caller.ts';
import { Doubts } from '../client/doubts.ts';
import { Echoes } from '../client/echoes.ts';
import type { Services } from '../client/services.ts';
import { newGraceExpectations, type GraceExpectations } from '../engine/grace/expectations.ts';
import type { Cache } from '../cache/cache.ts';
import type { Change } from '../cache/store.ts';
import { keyOf } from '../api/object.ts';
import type { Cancel } from '../base/clock.ts';
import { follow } from '../base/sources.ts';
import { Engine, type ReplicaScope } from '../engine/supervisor/engine.ts';
import type { Timeouts } from '../engine/supervisor/supervisor.ts';
import type { WakeReason } from '../engine/supervisor/work-queue.ts';
import { Pass, type SyncResult } from '../engine/syncer/pass.ts';
import type { TaskContext } from '../reconcile/context.ts';
import { Debouncer } from './debouncer.ts';
import { watchedKinds, type Definition } from './definition.ts';
import { PassCaller } from '../reconcile/pass-caller.ts';
import { TaskPassContext, type ContextOwner } from '../reconcile/pass-context.ts';
import { runStatechart, type Statechart } from '../reconcile/statechart.ts';

export interface RunnerSettings extends Timeouts {
  readonly replicaScope: ReplicaScope;
  readonly graceTimeoutMs: number | undefined;
}

const DEFAULT_RESYNC_MS = 36_000_000;
const LISTED: WakeReason = { cause: 'start', bulk: true };
const RESYNC: WakeReason = { cause: 'resync', bulk: true };
const VERBS = { added: 'added', updated: 'changed', deleted: 'deleted' } as const;

/** A running controller: it feeds a supervisor from the caches, and gives each pass its `ctx`. */
export abstract class Runner<D extends Definition = Definition> implements ContextOwner {
  readonly name: string;
  readonly definition: D;
  readonly services: Services;
  readonly engine: Engine<undefined>;
  readonly group: CallerGroup;
  readonly graces: GraceExpectations;
  readonly #debouncer: Debouncer | undefined;
  readonly #graceTimeoutMs: number | undefined;
  readonly #subscriptions: Unsubscribable[] = [];
  #cancelResync: Cancel | undefined;
  #passes = 0;

  constructor(
    definition: D,
    services: Services,
    { replicaScope, graceTimeoutMs, ...timeouts }: RunnerSettings,
  ) {
    const { name, kind, debounce, init, periodic, retry, timeoutMs, reconcilePeriodMs } = definition;
    const { runtime, caches, statuses } = services;
    const kinds = watchedKinds(definition);
    this.name = name;
    this.definition = definition;
    this.services = services;
    this.graces = newGraceExpectations(runtime.clock);
    this.group = {
      fieldManager: name,
      kinds,
      caches: [...new Set(kinds.map((watched) => caches.obtain(watched)))],
      echoes: new Echoes(),
      doubts: new Doubts(),
    };
    this.#graceTimeoutMs = graceTimeoutMs;
    this.#debouncer =
      debounce &&
      new Debouncer(runtime.clock, debounce, (key, signal) => {
        if (this.wants(key)) this.engine.signal([key], signal);
      });
    this.engine = new Engine<undefined>(
      {
        ...timeouts,
        ...(definition.kind
          ? { workers: definition.workers, maxIdleKeys: definition.maxIdleKeys }
          : { workers: 1 }),
        ...{ name, retry, timeoutMs, reconcilePeriodMs },
        sync: (_key, pass) => this.sync(pass),
        init: init && (({ signal }) => this.#runTask(init, this.#passUnder(signal))),
        periodic: periodic && {
          periodMs: periodic.periodMs,
          run: (pass) => this.#runTask(periodic.run, pass),
        },
        waitFor: ({ signal }) => this.#connect(signal),
        waitingOn: () => this.group.caches.flatMap((cache) => cache.problems()),
        onFailure: (key, error, { willRetry }) => {
          this.reportFailure?.(key, error, willRetry);
        },
        onOverdue: (key, afterMs) => {
          this.reportOverdue?.(key, afterMs);
        },
        onReleased: (key) => {
          this.release(key);
        },
        extras: {
          debounced: this.#debouncer?.timers,
          statusOf: (key) => kind && statuses.stateOf(kind, key),
        },
      },
      runtime,
      replicaScope,
    );
  }

  protected abstract sync(pass: Pass): Promise<SyncResult>;
  /** Every key that should have a pass. */
  protected abstract keys(): Iterable<string>;
  protected abstract wants(key: string): boolean;
  protected abstract onChange(cache: Cache, change: Change): void;
  /** Called once the caches have synced, to follow what is not a cache. */
  protected abstract followSources(): void;
  protected reportFailure?(key: string, error: unknown, willRetry: boolean): void;
  protected reportOverdue?(key: string, timeoutMs: number): void;
  /** Called when the keys that this replica holds have changed. */
  abstract onReassign(): void;

  heldSinceMs(key: string): number {
    return this.engine.heldSinceMs(key);
  }

  nextPassId(): number {
    return ++this.#passes;
  }

  /** One more pass of every key. */
  resync(): void {
    this.engine.signal(this.keys(), RESYNC);
  }

  /** Stops feeding the supervisor. */
  disconnect(): void {
    for (const subscription of this.#subscriptions.splice(0)) subscription.unsubscribe();
    this.#cancelResync?.();
    this.#debouncer?.clear();
  }

  /** Forgets a key whose last pass has settled. */
  protected release(key: string): void {
    this.graces.delete(key);
    this.group.echoes.forget(key);
    this.group.doubts.forget(key);
  }

  protected remove(key: string): void {
    this.#debouncer?.cancel(key);
    this.engine.actor.send({ type: 'REMOVE', key });
  }

  protected wake(key: string, cause: string): void {
    if (this.#debouncer) this.#debouncer.add(key, { cause });
    else this.engine.signal([key], { cause });
  }

  /** With `evenIfEcho`, the key's own write wakes it too. */
  protected wakeFor(key: string, cache: Cache, change: Change, evenIfEcho = false): void {
    const { kind, metadata } = change.object;
    const store = cache.reflectorFor(metadata.namespace)?.store;
    const wake = (): void => {
      if (this.wants(key)) this.wake(key, `${kind} ${keyOf(metadata)} ${VERBS[change.type]}`);
    };
    if (store && !evenIfEcho) this.group.echoes.wakeUnlessEcho(key, store, change, wake);
    else wake();
  }

  protected follow<T>(source: Subscribable<T>, onItem: (item: T) => void): void {
    this.#subscriptions.push(follow(this.services.runtime, this.name, source, onItem));
  }

  /** Runs a user's machine as a pass, and logs the states that it went through. */
  async runMachine<Input extends { ctx: Pick<TaskContext, 'log'> }>(
    machine: Statechart<Input>,
    pass: Pass,
    input: Input,
  ): Promise<SyncResult> {
    try {
      return await runStatechart(this.services.runtime, this.name, pass, machine, input);
    } finally {
      input.ctx.log.info('The statechart ran', { steps: pass.steps });
    }
  }

  async #connect(signal: AbortSignal): Promise<void> {
    await Promise.all(this.group.caches.map((cache) => cache.sync()));
    if (signal.aborted) return;
    // Nothing that came before needs routing, since every key is about to get a pass.
    for (const cache of this.group.caches) {
      this.#subscriptions.push(
        cache.changes.subscribe((change) => {
          this.onChange(cache, change);
        }),
      );
    }
    this.#subscriptions.push({ unsubscribe: this.graces.startCleaner(this.#graceTimeoutMs) });
    this.engine.signal(this.keys(), LISTED);
    this.followSources();
    this.#scheduleResync();
  }

  #scheduleResync(): void {
    const { clock, random } = this.services.runtime;
    const { resyncMs = DEFAULT_RESYNC_MS } = this.definition;
    if (resyncMs === 0 || resyncMs === Infinity) return;
    this.#cancelResync = clock.after(
      resyncMs * (0.9 + 0.2 * random()),
      () => {
        this.resync();
        this.#scheduleResync();
      },
      { background: true },
    );
  }

  #passUnder(signal: AbortSignal): Pass {
    const pass = new Pass(`${this.name}:init`, undefined, 'start', this.services.runtime.clock.monotonicMs());
    signal.addEventListener('abort', () => {
      pass.abort('shutdown');
    });
    return pass;
  }

  async #runTask(task: (ctx: TaskContext) => unknown, pass: Pass): Promise<void> {
    const caller = new PassCaller(this.group, pass, this.services.admit);
    try {
      await task(new TaskPassContext(this, caller, true) as TaskContext);
    } finally {
      caller.hasEnded = true;
    }
  }
}
