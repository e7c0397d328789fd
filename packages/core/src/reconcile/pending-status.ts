import { clone, setField, type JsonObject } from '../base/json.ts';
import type { Condition } from '../api/object.ts';
import { putCondition } from '../client/status/conditions.ts';
import type { AnyStatusMutator } from '../client/status/mutator.ts';

/** The status changes that a pass has asked for, and that have not been written. */
export class PendingStatus {
  #mutators: AnyStatusMutator[] = [];
  /** One for each type, so that a condition that flips and flips back within a pass keeps its transition time. */
  #conditions = new Map<string, Condition>();

  add(change: object): void {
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
    this.#conditions.set(condition.type, condition);
  }

  /** Everything so far, in the order in which it applies. */
  take(): AnyStatusMutator[] {
    const mutators = this.#mutators;
    const conditions = [...this.#conditions.values()];
    this.#mutators = [];
    this.#conditions = new Map();
    if (conditions.length === 0) return mutators;
    const putConditions: AnyStatusMutator = (status) => {
      for (const condition of conditions) putCondition(status, condition);
    };
    return [...mutators, putConditions];
  }
}
