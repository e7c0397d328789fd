import { manifestOf, resolveRef, type Manifest } from '../client/body.ts';
import type { Caller } from '../client/caller.ts';
import type { ApplyOptions } from '../client/client.ts';
import type { EventInput } from '../client/event-recorder.ts';
import { byController } from '../cache/query.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import { isSameType, type Resource } from '../api/resource.ts';
import { timestamp } from '../base/clock.ts';
import { conditionOf, type ConditionInput } from '../client/status/conditions.ts';
import type { AdoptOptions, OwnedOptions } from './context.ts';
import type { ObjectDefinition } from '../controller/definition.ts';
import { checkClaim, setOwner, sharedFieldManager } from './ownership.ts';
import type { PassCaller } from './pass-caller.ts';
import { PassContext, type ContextOwner } from './pass-context.ts';
import { PendingStatus } from './pending-status.ts';

export interface ObjectOwner extends ContextOwner {
  readonly definition: ObjectDefinition;
  /** Whether this process has deleted the object, though the watch has yet to say so. */
  hasDeleted(object: KubeObject): boolean;
}

/** `ctx` for a pass over one object. */
export class ObjectContext extends PassContext {
  declare protected readonly owner: ObjectOwner;
  /** The engine's own view of the object, which user code cannot reach. */
  readonly #object: KubeObject;
  #pending: PendingStatus | undefined;

  constructor(owner: ObjectOwner, caller: PassCaller, object: KubeObject) {
    super(owner, caller);
    this.#object = object;
  }

  /** Writes what `ctx` has collected. A pass that was cut short may no longer write, but still leaves its status. */
  static async writeCollected(ctx: ObjectContext): Promise<void> {
    const { group, key, writes, pass } = ctx.caller;
    if (pass.aborted?.why === 'removed' || pass.aborted?.why === 'leaseLost') return;
    await ctx.#flush({ group, key, writes, signal: undefined, admit: ctx.services.admit });
  }

  static hasSetStatus(ctx: ObjectContext): boolean {
    return ctx.#pending !== undefined;
  }

  get owned() {
    return async (kind: Resource): Promise<KubeObject[]> => {
      const { namespace, uid } = this.#object.metadata;
      const search = {
        namespace: kind.scope === 'Namespaced' ? namespace : undefined,
        index: { indexer: byController, value: uid },
      };
      return this.search(kind, search);
    };
  }

  get setStatus() {
    return (change: object): void => {
      (this.#pending ??= new PendingStatus()).add(change);
    };
  }

  get setCondition() {
    return (input: ConditionInput): void => {
      const condition = conditionOf(
        input,
        this.#object.metadata.generation,
        timestamp(this.services.runtime.clock),
      );
      (this.#pending ??= new PendingStatus()).addCondition(condition);
    };
  }

  get flushStatus() {
    return async (): Promise<void> => {
      this.caller.admit();
      await this.#flush(this.caller);
    };
  }

  get event() {
    return (event: EventInput): void => {
      this.recordEvent(this.#object, event);
    };
  }

  /** A ref to the pass's own object gets its UID, so that no write reaches a later object of that name. */
  protected override resolve(kind: Resource, given: Ref): Ref {
    const ref = resolveRef(kind, given, this.#object.metadata.namespace);
    return this.#isSelf(kind, ref) ? { ...ref, uid: ref.uid ?? this.#object.metadata.uid } : ref;
  }

  protected override applyBody(
    kind: Resource,
    body: object,
    options: ApplyOptions & AdoptOptions,
  ): Promise<KubeObject> {
    const { name, definition } = this.owner;
    const { manifest, isOwned } = this.#prepare(kind, body, options);
    const {
      fieldManager = isOwned ? name : sharedFieldManager(name, this.key),
      force,
      adopt = false,
    } = options;
    if (this.#isSelf(kind, manifest.metadata)) manifest.metadata.uid ??= this.#object.metadata.uid;
    const check = (child: KubeObject): void => {
      if (isOwned) checkClaim(child, this.#object, definition.kind, adopt);
    };
    return this.services.writer.apply(this.caller, kind, manifest, { fieldManager, force }, check);
  }

  protected override createBody(kind: Resource, body: object, options: OwnedOptions): Promise<KubeObject> {
    return this.services.writer.create(this.caller, kind, this.#prepare(kind, body, options).manifest);
  }

  #prepare(kind: Resource, body: object, { owned }: OwnedOptions): { manifest: Manifest; isOwned: boolean } {
    const manifest = manifestOf(kind, body, this.#object.metadata);
    const { owns = [] } = this.owner.definition;
    const isOwned =
      owned ?? (owns.some((child) => isSameType(child, kind)) && !this.#isSelf(kind, manifest.metadata));
    if (isOwned) {
      if (this.owner.hasDeleted(this.#object)) this.caller.pass.abort('removed');
      setOwner(manifest, kind, this.#object);
    }
    return { manifest, isOwned };
  }

  #isSelf(kind: Resource, { namespace, name }: Partial<Ref>): boolean {
    const { metadata } = this.#object;
    const own = this.owner.definition.kind;
    return (
      kind.plural === own.plural &&
      kind.group === own.group &&
      name === metadata.name &&
      namespace === metadata.namespace
    );
  }

  async #flush(caller: Caller): Promise<void> {
    const mutators = this.#pending?.take() ?? [];
    if (mutators.length === 0) return;
    const { name: controller, definition } = this.owner;
    const { namespace, name, uid } = this.#object.metadata;
    const outcome = await this.services.statuses.update(
      caller,
      definition.kind,
      { namespace, name, uid },
      mutators,
      controller,
    );
    if (outcome === 'gone') this.caller.pass.abort('removed');
  }
}
