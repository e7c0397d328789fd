import { Requests } from '../client/requests.ts';
import type { Services } from '../client/services.ts';
import type { EventInput } from '../client/event-recorder.ts';
import { checkGrace, type GraceExpectations } from '../engine/grace/expectations.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { withFields, type Logger } from '../base/logger.ts';
import type { AnyStatusMutator } from '../client/status/mutator.ts';
import type { PassCaller } from './pass-caller.ts';

/** What a context needs of its controller. */
export interface ContextOwner {
  readonly name: string;
  readonly services: Services;
  readonly graces: GraceExpectations;
  heldSinceMs(key: string): number;
  nextPassId(): number;
}

/** The part of `ctx` that needs no object. */
export class PassContext extends Requests {
  readonly key: string;
  protected readonly owner: ContextOwner;
  declare protected readonly caller: PassCaller;
  readonly #id: number;
  #log: Logger | undefined;

  constructor(owner: ContextOwner, caller: PassCaller) {
    super(owner.services, caller);
    this.key = caller.key;
    this.owner = owner;
    this.#id = owner.nextPassId();
  }

  get signal(): AbortSignal {
    return this.caller.signal;
  }

  get log(): Logger {
    return (this.#log ??= withFields(this.services.runtime.logger, {
      controller: this.owner.name,
      key: this.key,
      pass: this.#id,
    }));
  }

  get now() {
    return (): Date => new Date(this.services.runtime.clock.wallMs());
  }

  get grace() {
    return async (
      action: string,
      graceMs: number,
      change: () => boolean | Promise<boolean>,
    ): Promise<boolean> => {
      checkGrace(action, graceMs);
      const { graces } = this.owner;
      const { pass } = this.caller;
      // A change that failed may still have happened.
      let changed = true;
      try {
        const answer: unknown = await change();
        if (typeof answer !== 'boolean')
          throw new TypeError(`The change of the grace "${action}" must return whether it changed anything.`);
        changed = answer;
      } finally {
        if (changed) graces.expect(this.key, action);
        // Also tells the cleaner how long the stamp is needed.
        graces.satisfied(this.key, action, graceMs);
      }
      // Another process may have made the change just before this one took the key over.
      const nowMs = this.services.runtime.clock.monotonicMs();
      const remainingMs = Math.max(
        graces.satisfied(this.key, action, graceMs).remainingMs,
        this.owner.heldSinceMs(this.key) + graceMs - nowMs,
      );
      if (remainingMs > 0) (pass.graces ??= new Map()).set(action, nowMs + remainingMs);
      return remainingMs <= 0;
    };
  }

  protected recordEvent(object: KubeObject, event: EventInput): void {
    this.services.events.record(this.owner.name, object, event);
  }
}

/** `ctx` for a singleton, `init` and a periodic function. */
export class TaskPassContext extends PassContext {
  readonly leading: boolean;

  constructor(owner: ContextOwner, caller: PassCaller, leading: boolean) {
    super(owner, caller);
    this.leading = leading;
  }

  get event() {
    return (object: KubeObject, event: EventInput): void => {
      if (this.leading) this.recordEvent(object, event);
    };
  }

  protected override async writeStatus(kind: Resource, ref: Ref, mutator: AnyStatusMutator): Promise<void> {
    if (this.leading) await super.writeStatus(kind, ref, mutator);
  }
}
