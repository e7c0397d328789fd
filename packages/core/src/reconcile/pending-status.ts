import type { Condition, KubeObject } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { timestamp } from '../base/clock.ts';
import { clone, setField, type JsonObject } from '../base/json.ts';
import type { Caller } from '../client/caller.ts';
import { putCondition } from '../client/status/conditions.ts';
import { inPlace, mutate, statusOf, type AnyStatusMutator } from '../client/status/mutator.ts';
import type { PassCaller } from './pass-caller.ts';
import {
  conditionsIn,
  putStandardConditions,
  STANDARD_TYPES,
  type PassEnding,
} from './standard-conditions.ts';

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
  /** Every change that the pass has asked for, written or not. */
  readonly #history: AnyStatusMutator[] = [];
  #standard: AnyStatusMutator | undefined;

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
    this.#mutators.push(
      inPlace((status) => {
        for (const [field, value] of fields) setField(status, field, clone(value));
      }),
    );
  }

  addCondition(condition: Condition): void {
    this.wasUsed = true;
    (this.#conditions ??= new Map()).set(condition.type, condition);
  }

  /** Has the last write keep the standard conditions. Gives the types that the pass sets itself. */
  keepStandardConditions(ending: PassEnding): ReadonlySet<string> {
    const ownTypes = this.#ownConditionTypes();
    const now = timestamp(this.#caller.environment.connection.runtime.clock);
    this.wasUsed = true;
    this.#standard = inPlace((status) => {
      putStandardConditions(status, ending, ownTypes, this.#object.metadata.generation, now);
    });
    return ownTypes;
  }

  /** A mutator may set a condition to what it already is, so the pass's changes are tried on a status without any. */
  #ownConditionTypes(): Set<string> {
    const mutators = [...this.#history, ...this.#mutators];
    let types: (string | undefined)[] = [];
    try {
      const bare = { ...statusOf(this.#object), conditions: [] };
      if (mutators.length > 0)
        types = conditionsIn(mutate(mutators, this.#object, bare)).map(({ type }) => type);
    } catch {
      // The write itself runs the mutator, and reports its error if it has one there too.
    }
    return new Set(STANDARD_TYPES.filter((type) => types.includes(type) || this.#conditions?.has(type)));
  }

  async flush(): Promise<void> {
    this.#caller.assertCanWrite();
    await this.#write(this.#caller);
  }

  /** The write at the end of the pass. One that was cut short may no longer write, but still leaves its status. */
  async close(): Promise<void> {
    this.isClosed = true;
    const caller = this.#caller;
    const { group, key, writes, details, pass, environment } = caller;
    if (!this.wasUsed || pass.aborted?.why === 'removed' || pass.aborted?.why === 'leaseLost') return;
    const { assertCanWrite } = environment.connection;
    await this.#write({
      group,
      key,
      writes,
      details,
      signal: undefined,
      assertCanWrite,
      isWokenBy: caller.isWokenBy.bind(caller),
    });
  }

  async #write(caller: Caller): Promise<void> {
    const mutators = this.#take();
    this.#history.push(...mutators);
    if (this.#standard) mutators.push(this.#standard);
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
    const putConditions = inPlace((status) => {
      for (const condition of conditions.values()) putCondition(status, condition);
    });
    return [...mutators, putConditions];
  }
}
