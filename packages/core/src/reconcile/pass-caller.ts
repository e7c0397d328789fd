import type { Caller, CallerGroup } from '../client/caller.ts';
import type { Pass } from '../engine/syncer/pass.ts';

/** A pass, as the maker of requests. It may write until it is aborted or has ended. */
export class PassCaller implements Caller {
  readonly group: CallerGroup;
  readonly pass: Pass;
  readonly #admit: () => void;
  hasEnded = false;

  constructor(group: CallerGroup, pass: Pass, admit: () => void) {
    this.group = group;
    this.pass = pass;
    this.#admit = admit;
  }

  get key(): string {
    return this.pass.key;
  }

  get signal(): AbortSignal {
    return this.pass.signal;
  }

  get writes(): string[] | undefined {
    return this.pass.writes;
  }

  admit(): void {
    if (this.hasEnded)
      throw new Error(`The pass of ${this.key} has ended, and can no longer write. Await every call on ctx.`);
    if (this.pass.aborted) throw this.pass.aborted;
    this.#admit();
  }
}
