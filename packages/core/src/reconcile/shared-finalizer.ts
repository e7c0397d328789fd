import { describeObject, keyOf, type KubeObject } from '../api/object.ts';
import type { Logger } from '../base/logger.ts';
import { holdsFinalizer } from './finalizer.ts';
import { passesFilter, type ObjectOptions } from './object-options.ts';

/**
 * Notices when one controller is installed twice, with two filters and one finalizer name. Each install would
 * then finalize the other's objects, and with `finalizeUnmatched` remove the finalizer as fast as it is put back.
 */
export class SharedFinalizerCheck {
  readonly #controller: string;
  readonly #options: ObjectOptions;
  readonly #logger: Logger;
  /** For keys that hold the finalizer and do not match: how they came to, if this process saw it. */
  readonly #origins = new Map<string, 'stoppedMatching' | 'addedByAnother'>();
  #hasWarned = false;

  constructor(controller: string, options: ObjectOptions, logger: Logger) {
    this.#controller = controller;
    this.#options = options;
    this.#logger = logger;
  }

  /** Called for each change that the watch reports of the controller's own kind. */
  noteChange(object: KubeObject, previous: KubeObject | undefined): void {
    const options = this.#options;
    if (!options.filter || !options.finalize) return;
    const key = keyOf(object.metadata);
    if (!holdsFinalizer(options, object) || passesFilter(options, object)) this.#origins.delete(key);
    else if (previous && passesFilter(options, previous)) this.noteStoppedMatching(key);
    else if (previous && !holdsFinalizer(options, previous)) {
      this.#origins.set(key, 'addedByAnother');
      this.#warn(object, 'was given its finalizer by someone else, and is left alone');
    }
  }

  noteStoppedMatching(key: string): void {
    this.#origins.set(key, 'stoppedMatching');
  }

  /** Whether to finalize an object that holds the finalizer and does not match. */
  mayFinalize(object: KubeObject): boolean {
    const origin = this.#origins.get(keyOf(object.metadata));
    if (!origin) this.#warn(object, 'holds its finalizer, and so is finalized');
    return origin !== 'addedByAnother';
  }

  forget(key: string): void {
    this.#origins.delete(key);
  }

  #warn(object: KubeObject, what: string): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    this.#logger.warn(
      `${describeObject(object)} does not match this controller's filter or selectors, but ${what}. ` +
        `If the controller is installed twice, both use ${this.#options.finalizer}, and can finalize each other's objects. ` +
        'Give each install a finalizer name of its own, with the finalizer option.',
      { controller: this.#controller, key: keyOf(object.metadata) },
    );
  }
}
