import { clone } from '../base/json.ts';
import { refOfKey, type KubeObject } from '../api/object.ts';
import { parseObject, typed } from '../api/validation.ts';
import { messageOf, TerminalError } from '../base/errors.ts';
import { statusOf } from '../client/status/mutator.ts';
import { requeueDelayOf, type Pass, type SyncResult } from '../engine/syncer/pass.ts';
import type { Context } from './context.ts';
import type { Reconciler } from '../controller/definition.ts';
import { holdsFinalizer, setFinalizer } from './finalizer.ts';
import { ObjectContext } from './object-context.ts';
import type { ObjectRunner } from '../controller/object-runner.ts';
import { PassCaller } from './pass-caller.ts';

/** One pass over one object: it decides between reconciling, finalizing and leaving alone, and writes the status. */
export class ObjectPass {
  readonly #runner: ObjectRunner;
  readonly #pass: Pass;
  readonly #caller: PassCaller;

  constructor(runner: ObjectRunner, pass: Pass) {
    this.#runner = runner;
    this.#pass = pass;
    this.#caller = new PassCaller(runner.group, pass, runner.services.admit);
  }

  async run(): Promise<SyncResult> {
    try {
      const { cache, services, definition, strays } = this.#runner;
      const { key } = this.#pass;
      const ref = refOfKey(key);
      const wasStray = strays.has(key);
      const isCached = services.reader.trusts(this.#caller, cache, ref.namespace) && !wasStray;
      const stored = isCached
        ? cache.get(ref, key)
        : await services.reader.get(this.#caller, definition.kind, ref, true);
      const result = stored && (await this.#handle(stored, isCached || (await this.#isSelected(stored))));
      // An object that strayed during this pass, or strayed again, is owed a pass of its own.
      const isOwed = !wasStray || this.#pass.aborted !== undefined;
      if (strays.has(key) && !isOwed && this.#isFinished(result)) this.#runner.dismissStray(key);
      return result;
    } finally {
      this.#caller.hasEnded = true;
    }
  }

  /** A trimmed object may lack the fields that selectors look at, so those are judged on the whole one. */
  async #isSelected(stored: KubeObject): Promise<boolean> {
    const { cache, services } = this.#runner;
    if (!cache.isSelective) return true;
    const whole = cache.isTrimmed
      ? await services.reader.live(this.#caller, cache.kind, stored.metadata)
      : stored;
    return whole !== undefined && cache.selects(whole);
  }

  async #handle(stored: KubeObject, isSelected: boolean): Promise<SyncResult> {
    const { definition, services } = this.#runner;
    const { kind, filter, reconcile, finalize, finalizeUnmatched } = definition;
    const holds = holdsFinalizer(definition, stored);
    if (stored.metadata.deletionTimestamp && finalize)
      return holds ? this.#finalize(finalize, stored) : undefined;
    if (stored.metadata.deletionTimestamp) return undefined;

    const { object, invalid } = await parseObject(kind, stored);
    const isMatched =
      isSelected &&
      (invalid ? this.#runner.passesFilter(stored) : !filter || filter(typed(kind, clone(stored))));
    if (!isMatched) {
      if (holds && finalize && finalizeUnmatched) return this.#finalize(finalize, stored);
      if (holds && !isSelected) this.#warnOfStray(stored);
      return undefined;
    }
    if (invalid) throw invalid;
    if (!finalize || holds) return this.#call(reconcile, stored, object, true);

    // The answer may show a newer object than the one that was judged, so it is judged again.
    const held = await setFinalizer(services, this.#caller, definition, stored, true);
    return held && this.#handle(this.#runner.cache.ingest(held), this.#runner.cache.selects(held));
  }

  /** An object that does not fit its schema is finalized all the same, with its spec as it is stored. */
  async #finalize(finalize: Reconciler<KubeObject>, stored: KubeObject): Promise<SyncResult> {
    const { definition, services, cache } = this.#runner;
    const { object } = await parseObject(definition.kind, stored);
    const result = await this.#call(finalize, stored, object, false);
    if (!this.#isFinished(result) || this.#pass.aborted?.why === 'removed') return result;
    const latest = cache.get(stored.metadata);
    await setFinalizer(
      services,
      this.#caller,
      definition,
      latest?.metadata.uid === stored.metadata.uid ? latest : stored,
      false,
    );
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
    const { kind } = this.#runner.definition;
    const { generation } = stored.metadata;
    const ctx = new ObjectContext(this.#runner, this.#caller, stored);
    const input = { object, ctx: ctx as Context };
    let result: SyncResult;
    try {
      result = await (typeof reconciler === 'function'
        ? reconciler(object, input.ctx)
        : this.#runner.runMachine(reconciler, this.#pass, input));
    } catch (error) {
      await ObjectContext.writeCollected(ctx).catch((statusError: unknown) => {
        // A terminal failure is not retried, but a status that was not written must be.
        if (error instanceof TerminalError) throw statusError;
        ctx.log.warn('Cannot write the status of a pass that failed', { error: messageOf(statusError) });
      });
      throw error;
    }
    // A mutator that returns a new status drops the generation, however current it was.
    const mayLag = ObjectContext.hasSetStatus(ctx) || statusOf(stored).observedGeneration !== generation;
    if (observes && kind.definition && !this.#pass.aborted && mayLag) {
      ctx.setStatus({ observedGeneration: generation });
    }
    await ObjectContext.writeCollected(ctx);
    return result;
  }

  #warnOfStray(stored: KubeObject): void {
    const { name, definition, services } = this.#runner;
    const message =
      `${stored.kind} ${this.#pass.key} no longer matches the controller's selector, but holds the finalizer ${definition.finalizer}. ` +
      'Nothing was cleaned up. Make it match again, or set finalizeUnmatched.';
    services.runtime.logger.warn(message, { controller: name, key: this.#pass.key });
    services.events.record(name, stored, { type: 'Warning', reason: 'Unmatched', message });
  }
}
