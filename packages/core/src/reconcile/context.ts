import type { Client, ObjectClient } from '../client/client.ts';
import type { EventInput } from '../client/event-recorder.ts';
import type { GraceAction } from '../engine/grace/expectations.ts';
import type { KubeObject } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import type { SyncResult } from '../engine/syncer/pass.ts';
import type { Statechart } from './statechart.ts';
import type { Logger } from '../base/logger.ts';
import type { ConditionInput } from '../client/status/conditions.ts';
import type { StatusMutator, StatusOf } from '../client/status/mutator.ts';

/** Returns nothing, `{ requeue: true }` or `{ requeueAfterMs }`. Throws to fail, and a `TerminalError` to fail with no retry. */
export type Reconciler<T extends KubeObject, View extends KubeObject = T> =
  | ((object: View, ctx: Context<T>) => SyncResult | Promise<SyncResult>)
  | Statechart<{ object: View; ctx: Context<T> }>;

interface BaseContext {
  /** `namespace/name`, or `name`. For a singleton, its name. */
  readonly key: string;
  /** Aborts when the object is deleted or replaced, the pass times out, the Lease is lost, or a stop gives up waiting. */
  readonly signal: AbortSignal;
  /** Its lines carry the controller, the key and the pass's number. */
  readonly log: Logger;
  /** The date by the manager's clock, which a test can set. */
  now(): Date;
}

interface Graceful {
  /**
   * Calls `change`, which makes a change if one is needed and says whether it did. Resolves to true once
   * `graceMs` has passed since the last change or error. Otherwise resolves to false, and the key wakes by
   * itself when the rest has passed. A restart or a change of leader can lengthen the wait, and never shortens it.
   */
  grace(action: GraceAction, graceMs: number, change: () => boolean | Promise<boolean>): Promise<boolean>;
}

export interface OwnedOptions {
  /** Whether the object becomes a child, which is deleted with its owner. By default, whether its kind is in `owns`. */
  readonly owned?: boolean;
}

export interface AdoptOptions extends OwnedOptions {
  /** Takes over an object that exists and has no controller. Without this, that is an error. */
  readonly adopt?: boolean;
}

/** What a pass can do. A ref's namespace, and a body's namespace and name, default to the object's. */
export interface Context<T extends KubeObject = KubeObject>
  extends BaseContext, Graceful, ObjectClient<AdoptOptions, OwnedOptions> {
  /** The objects of a kind that this object controls. */
  owned<Child extends KubeObject, View extends KubeObject>(kind: Resource<Child, View>): Promise<View[]>;
  /** Collected, and written once when the pass ends, also when it throws. Fields merge shallowly, and `undefined` removes one. */
  setStatus(
    change: { readonly [Field in keyof StatusOf<T>]?: StatusOf<T>[Field] | undefined } | StatusMutator<T>,
  ): void;
  /** Collected as `setStatus` is. The last call for a type wins. */
  setCondition(condition: ConditionInput): void;
  /** Writes the collected status now, say before a side effect. */
  flushStatus(): Promise<void>;
  /** Records a Kubernetes Event on the object. It never waits or fails. */
  event(event: EventInput): void;
}

/** What `init` and a periodic function can do. They have no object, so nothing has a default. */
export interface TaskContext extends BaseContext, Client {}

export interface SingletonContext extends TaskContext, Graceful {
  /** Whether this pass may write. If not, statuses and Events are dropped, and any other write ends the pass. */
  readonly leading: boolean;
}
