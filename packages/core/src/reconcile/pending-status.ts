import type { Condition, KubeObject } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { clone, setField, type JsonObject } from '../base/json.ts';
import type { Caller } from '../client/caller.ts';
import { putCondition } from '../client/status/conditions.ts';
import type { AnyStatusMutator } from '../client/status/mutator.ts';
import type { PassCaller } from './pass-caller.ts';

/** The changes that a pass has asked for in its object's status, until they are written. */
export class PendingStatus {
  /** Whether the pass has asked for any, written or not. */
  wasUsed = false;
  /** Set when the last write begins. A later change would be lost. */
  isClosed = false;
  readonly #caller: PassCaller;
  readonly #kind: Resource;
  readonly #object: KubeObject;
  #mutators: AnyStatusMutator[] = [];
  /** One for each type, so that a condition that flips and flips back within a pass keeps its transition time. */
  #conditions: Map<string, Condition> | undefined;

  constructor(caller: PassCaller, kind: Resource, object: KubeObject) {
    this.#caller = caller;
    this.#kind = kind;
    this.#object = object;
  }

  add(change: object): void {
    this.wasUsed = true;
    if (typeof change === 'function') {
      this.#mutators.push(change as AnyStatusMutator);
      return;
    }
    const fields = Object.entries(change as JsonObject).map(
      ([field, value]) => [field, clone(value)] as const,
    );
    this.#mutators.push((status) => {
      for (const [field, value] of fields) setField(status, field, clone(value));
    });
  }

  addCondition(condition: Condition): void {
    this.wasUsed = true;
    (this.#conditions ??= new Map()).set(condition.type, condition);
  }

  async flush(): Promise<void> {
    this.#caller.assertCanWrite();
    await this.#write(this.#caller);
  }

  /** The write at the end of the pass. One that was cut short may no longer write, but still leaves its status. */
  async close(): Promise<void> {
    this.isClosed = true;
    const caller = this.#caller;
    const { group, key, writes, pass, environment } = caller;
    if (!this.wasUsed || pass.aborted?.why === 'removed' || pass.aborted?.why === 'leaseLost') return;
    const { assertCanWrite } = environment.connection;
    await this.#write({
      group,
      key,
      writes,
      signal: undefined,
      assertCanWrite,
      isWokenBy: caller.isWokenBy.bind(caller),
    });
  }

  async #write(caller: Caller): Promise<void> {
    const mutators = this.#take();
    if (mutators.length === 0) return;
    const { name: controller, connection } = this.#caller.environment;
    const { namespace, name, uid } = this.#object.metadata;
    const outcome = await connection.statuses.update(
      caller,
      this.#kind,
      { namespace, name, uid },
      mutators,
      controller,
    );
    if (outcome === 'gone') this.#caller.pass.abort('removed');
  }

  /** Everything so far, in the order in which it applies. */
  #take(): AnyStatusMutator[] {
    const mutators = this.#mutators;
    const conditions = this.#conditions;
    this.#mutators = [];
    this.#conditions = undefined;
    if (!conditions) return mutators;
    const putConditions: AnyStatusMutator = (status) => {
      for (const condition of conditions.values()) putCondition(status, condition);
    };
    return [...mutators, putConditions];
  }
}
