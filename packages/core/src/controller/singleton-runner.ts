import { NotLeaderError } from '../client/caller.ts';
import type { Services } from '../client/services.ts';
import type { Cache } from '../cache/cache.ts';
import type { Change } from '../cache/store.ts';
import type { HoldsKey } from '../engine/supervisor/held-keys.ts';
import type { Pass, SyncResult } from '../engine/syncer/pass.ts';
import type { SingletonContext } from '../reconcile/context.ts';
import { isKind, type SingletonOptions } from './definition.ts';
import { PassCaller } from '../reconcile/pass-caller.ts';
import { TaskPassContext } from '../reconcile/pass-context.ts';
import { Runner, type RunnerSettings } from './runner.ts';

/** Runs a controller whose one key is its name. */
export class SingletonRunner extends Runner<SingletonOptions> {
  /** Set when it runs on every replica, and so has to ask before each write. */
  readonly #leads: HoldsKey | undefined;
  /** Since when it has led without a break, in that case. */
  #leadingSinceMs: number | undefined;

  constructor(definition: SingletonOptions, services: Services, settings: RunnerSettings) {
    const { holds } = settings.replicaScope;
    const isEverywhere = definition.leaderOnly === false;
    super(
      definition,
      services,
      isEverywhere
        ? { ...settings, replicaScope: { ...settings.replicaScope, holds: undefined, holdsPeriodic: holds } }
        : settings,
    );
    this.#leads = isEverywhere ? holds : undefined;
  }

  override heldSinceMs(key: string): number {
    // It can lead for a moment before it is told so.
    const untoldMs = this.#leads?.(key) ? this.services.runtime.clock.monotonicMs() : -Infinity;
    return Math.max(super.heldSinceMs(key), this.#leadingSinceMs ?? untoldMs);
  }

  onReassign(): void {
    if (!this.#leads) return;
    if (!this.#leads(this.name)) this.#leadingSinceMs = undefined;
    else if (this.#leadingSinceMs === undefined) {
      this.#leadingSinceMs = this.services.runtime.clock.monotonicMs();
      this.engine.signal(this.keys(), { cause: 'takeover' });
    }
  }

  protected async sync(pass: Pass): Promise<SyncResult> {
    const { reconcile } = this.definition;
    // A pass that began on a standby read a cache from before the election, and stays read-only.
    const leading = this.#leads?.(this.name) ?? true;
    pass.isReadOnly = !leading;
    const caller = new PassCaller(this.group, pass, () => {
      if (!leading)
        throw new NotLeaderError(`${this.name} may not write on this replica, which does not lead.`);
      this.services.admit();
    });
    const ctx = new TaskPassContext(this, caller, leading) as SingletonContext;
    try {
      return await (typeof reconcile === 'function'
        ? reconcile(ctx)
        : this.runMachine(reconcile, pass, { ctx }));
    } catch (error) {
      if (leading || !(error instanceof NotLeaderError)) throw error;
      ctx.log.debug('The pass ended at its first write, since this replica does not lead');
      return undefined;
    } finally {
      caller.hasEnded = true;
    }
  }

  protected keys(): Iterable<string> {
    return [this.name];
  }

  protected wants(): boolean {
    return true;
  }

  protected onChange(cache: Cache, change: Change): void {
    this.wakeFor(this.name, cache, change);
  }

  protected followSources(): void {
    for (const source of this.definition.watches ?? []) {
      if (isKind(source)) continue;
      this.follow(source, () => {
        this.wake(this.name, 'source');
      });
    }
  }
}
