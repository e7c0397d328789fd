import { isNamespaceTerminating } from '../api/api-error.ts';
import { refOfKey, type KubeObject } from '../api/object.ts';
import { parseObject, typed } from '../api/validation.ts';
import { messageOf, TerminalError } from '../base/errors.ts';
import { clone } from '../base/json.ts';
import type { Cache } from '../cache/cache.ts';
import { statusOf } from '../client/status/mutator.ts';
import { canRecordGeneration } from '../crd/root-schema.ts';
import { requeueDelayOf, type Pass, type SyncResult } from '../engine/syncer/pass.ts';
import { objectContext } from './compose-context.ts';
import type { Reconciler } from './context.ts';
import { holdsFinalizer, setFinalizer } from './finalizer.ts';
import type { KeyNotes } from './key-notes.ts';
import { passesFilter, type ObjectOptions } from './object-options.ts';
import { isStillThere, ObjectDefaults } from './ownership.ts';
import { PassCaller, type PassEnvironment } from './pass-caller.ts';
import { PendingStatus } from './pending-status.ts';
import { dropFinalizeFailure, failure, hasFinalizeFailure } from './standard-conditions.ts';
import { runStatechart } from './statechart.ts';

/** What the passes of one kind's controller share. */
export interface ObjectEnvironment {
  readonly environment: PassEnvironment;
  readonly options: ObjectOptions;
  /** The cache of the controller's own kind. */
  readonly cache: Cache;
  readonly notes: KeyNotes;
}

/** The function that the engine calls for each pass. */
export function objectPasses(shared: ObjectEnvironment): (key: string, pass: Pass) => Promise<SyncResult> {
  return (_key, pass) => new ObjectPass(shared, pass).run();
}

/** One pass over one object: it decides between reconciling, finalizing and leaving alone, and writes the status. */
class ObjectPass {
  readonly #shared: ObjectEnvironment;
  readonly #pass: Pass;
  readonly #caller: PassCaller;
  #defaults: ObjectDefaults | undefined;

  constructor(shared: ObjectEnvironment, pass: Pass) {
    this.#shared = shared;
    this.#pass = pass;
    this.#caller = new PassCaller(shared.environment, pass);
  }

  async run(): Promise<SyncResult> {
    const { cache, environment, options, notes } = this.#shared;
    const { reader } = environment.connection;
    const { key } = this.#pass;
    const ref = refOfKey(key);
    let hasSucceeded = false;
    try {
      if (notes.lostChild.has(key) && !(await this.#isAlive(cache.get(ref, key)))) return undefined;
      const wasOutside = notes.outsideSelectors.has(key);
      const isCached = reader.trusts(this.#caller, cache, ref.namespace) && !wasOutside;
      const stored = isCached ? cache.get(ref, key) : await reader.get(this.#caller, options.kind, ref, true);
      const result = stored && (await this.#handle(stored, isCached || (await this.#isSelected(stored))));
      // An object that left the selectors during this pass, or left them again, is owed a pass of its own.
      const isOwed = !wasOutside || this.#pass.aborted !== undefined;
      if (notes.outsideSelectors.has(key) && !isOwed && this.#isFinished(result)) notes.onSettledOutside(key);
      hasSucceeded = true;
      return result;
    } catch (error) {
      // The watch is about to remove the key or bring its finalization, so there is nothing to retry.
      if (!this.#defaults?.isOwnerGone) this.#rethrow(error, ref.namespace);
      return undefined;
    } finally {
      this.#caller.end(hasSucceeded);
    }
  }

  /** Nothing can be created in a namespace that is being deleted, and the object goes with it. So that is said once. */
  #rethrow(error: unknown, namespace: string | undefined): void {
    const refusal = [error, (error as Partial<Error> | undefined)?.cause].find(isNamespaceTerminating);
    if (!refusal || refusal.object.namespace !== namespace) throw error;
    const { inTerminatingNamespace } = this.#shared.notes;
    if (inTerminatingNamespace.has(this.#pass.key)) return;
    inTerminatingNamespace.add(this.#pass.key);
    throw new TerminalError(messageOf(error));
  }

  /**
   * A child's deletion can be heard of before its owner's. Making the child again would then race the collector
   * for as long as the owner's watch lags, so the server is asked. If the owner is leaving, its watch will say so.
   */
  async #isAlive(cached: KubeObject | undefined): Promise<boolean> {
    const { options, notes } = this.#shared;
    const isAlive =
      !cached ||
      cached.metadata.deletionTimestamp ||
      (await isStillThere(this.#caller, options.kind, cached));
    if (isAlive) notes.lostChild.delete(this.#pass.key);
    return Boolean(isAlive);
  }

  /** A trimmed object may lack the fields that selectors look at, so those are judged on the whole one. */
  async #isSelected(stored: KubeObject): Promise<boolean> {
    const { cache, environment } = this.#shared;
    if (!cache.isSelective) return true;
    const whole = cache.isTrimmed
      ? await environment.connection.reader.live(this.#caller, cache.kind, stored.metadata)
      : stored;
    return whole !== undefined && cache.selects(whole);
  }

  async #handle(stored: KubeObject, isSelected: boolean): Promise<SyncResult> {
    const { options, environment, cache, notes } = this.#shared;
    const { kind, filter, reconcile, finalize, finalizeUnmatched } = options;
    const holds = holdsFinalizer(options, stored);
    if (stored.metadata.deletionTimestamp) {
      if (!holds || !finalize) return undefined;
      const isOurs =
        (isSelected && passesFilter(options, stored)) || notes.sharedFinalizer.mayFinalize(stored);
      return isOurs ? this.#finalize(finalize, stored) : undefined;
    }

    const { object, invalid } = await parseObject(kind, stored);
    const isMatched =
      isSelected && (invalid ? passesFilter(options, stored) : !filter || filter(typed(kind, clone(stored))));
    if (!isMatched) {
      if (holds && finalize && finalizeUnmatched)
        return notes.sharedFinalizer.mayFinalize(stored) ? this.#finalize(finalize, stored) : undefined;
      if (holds && !isSelected) this.#warnOfUnmatched(stored);
      return undefined;
    }
    if (invalid) return this.#fail(new PendingStatus(this.#caller, kind, stored), invalid, false);
    if (!finalize || holds) return this.#call(reconcile, stored, object, true);

    // The answer may show a newer object than the one that was judged, so it is judged again.
    const held = await setFinalizer(environment.connection, this.#caller, options, stored, true).catch(
      (error: unknown) => this.#fail(new PendingStatus(this.#caller, kind, stored), error, false),
    );
    return held && this.#handle(cache.ingest(held), cache.selects(held));
  }

  /** An object that does not fit its schema is finalized all the same, with its spec as it is stored. */
  async #finalize(finalize: Reconciler<KubeObject>, stored: KubeObject): Promise<SyncResult> {
    const { options, environment, cache } = this.#shared;
    const { object } = await parseObject(options.kind, stored);
    this.#caller.isRunAgainOnChange = false;
    if (this.#pass.details) this.#pass.details.isFinalizing = true;
    const result = await this.#call(finalize, stored, object, false);
    if (!this.#isFinished(result) || this.#pass.aborted?.why === 'removed') return result;
    const latest = cache.get(stored.metadata);
    const known = latest?.metadata.uid === stored.metadata.uid ? latest : stored;
    await setFinalizer(environment.connection, this.#caller, options, known, false);
    return result;
  }

  #isFinished(result: SyncResult): boolean {
    return requeueDelayOf(result) === Infinity && !this.#pass.graces?.size;
  }

  async #call(
    reconciler: Reconciler<KubeObject>,
    stored: KubeObject,
    object: KubeObject,
    observes: boolean,
  ): Promise<SyncResult> {
    const { options, environment, cache } = this.#shared;
    const { generation } = stored.metadata;
    const caller = this.#caller;
    const status = new PendingStatus(caller, options.kind, stored);
    const defaults = (this.#defaults = new ObjectDefaults(caller, options, cache, stored));
    const ctx = objectContext(caller, stored, defaults, status);
    let result: SyncResult;
    try {
      result = await caller.run(() =>
        typeof reconciler === 'function'
          ? reconciler(object, ctx)
          : runStatechart(environment.connection.runtime, environment.name, this.#pass, reconciler, {
              object,
              ctx,
            }),
      );
      if (options.standardConditions && this.#pass.aborted?.why === 'timeout') throw this.#pass.aborted;
    } catch (error) {
      return this.#fail(status, error, !observes);
    }
    // A mutator that returns a new status drops the generation, however current it was.
    const mayLag = status.wasUsed || statusOf(stored).observedGeneration !== generation;
    const canRecord = canRecordGeneration(options.kind.definition, status.wasUsed || 'status' in stored);
    if (observes && canRecord && !this.#pass.aborted && mayLag)
      status.add({ observedGeneration: generation });
    if (options.standardConditions && !this.#pass.aborted) {
      const isUnfinished = requeueDelayOf(result) === 0 || Boolean(this.#pass.graces?.size);
      if (observes) status.keepStandardConditions({ type: isUnfinished ? 'unfinished' : 'finished' });
      else if (hasFinalizeFailure(statusOf(stored))) status.add(dropFinalizeFailure);
    }
    await status.close();
    return result;
  }

  /** Writes the status of a pass that has failed, and throws its error. */
  async #fail(status: PendingStatus, error: unknown, wasFinalizing: boolean): Promise<never> {
    const { options, notes } = this.#shared;
    const { aborted, key } = this.#pass;
    // A pass that a shutdown cuts short says nothing about its object.
    if (options.standardConditions && (!aborted || aborted.why === 'timeout')) {
      const ownTypes = status.keepStandardConditions(failure(aborted ?? error, wasFinalizing));
      notes.ownConditions.set(key, ownTypes);
    }
    await status.close().catch((statusError: unknown) => {
      // A terminal failure is not retried, but a status that was not written must be.
      if (error instanceof TerminalError) throw statusError;
      this.#caller.log.warn('Cannot write the status of a pass that failed', {
        error: messageOf(statusError),
      });
    });
    throw error;
  }

  #warnOfUnmatched(stored: KubeObject): void {
    const { options, environment } = this.#shared;
    const { name, connection } = environment;
    const message =
      `${stored.kind} ${this.#pass.key} no longer matches the controller's selector, but holds the finalizer ${options.finalizer}. ` +
      'Nothing was cleaned up. Make it match again, or set finalizeUnmatched. ' +
      'If it belongs to another install of this controller, give each a finalizer name of its own.';
    connection.runtime.logger.warn(message, { controller: name, key: this.#pass.key });
    connection.events.record(name, stored, { type: 'Warning', reason: 'Unmatched', message });
  }
}
