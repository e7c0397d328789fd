import type { KubeObject } from '../api/object.ts';
import { messageOf } from '../base/errors.ts';
import { withFields, type Logger } from '../base/logger.ts';
import type { Cache } from '../cache/cache.ts';
import type { Caller, CallerGroup } from '../client/caller.ts';
import type { Connection } from '../client/connection.ts';
import type { RemoteConnections } from '../client/remote/remote-connections.ts';
import type { GraceExpectations } from '../engine/grace/expectations.ts';
import type { Pass } from '../engine/syncer/pass.ts';

/** What all the passes of one controller share. */
export interface PassEnvironment {
  readonly name: string;
  readonly connection: Connection;
  readonly remotes: RemoteConnections;
  readonly group: CallerGroup;
  readonly graces: GraceExpectations;
  /** When this replica took the key over, by the monotonic clock. */
  heldSinceMs(key: string): number;
  nextPassId(): number;
  /** Whether this cache's next change to the object will wake the key. */
  wakes(key: string, cache: Cache, object: KubeObject): boolean;
}

/** The promise of a call on `ctx`. It notices whether anyone waits for it, which a plain promise cannot. */
class CallPromise<T> extends Promise<T> {
  static override readonly [Symbol.species] = Promise;
  isAwaited = false;

  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isAwaited = true;
    return super.then(onValue, onError);
  }
}

interface Call {
  readonly method: string;
  readonly promise: CallPromise<unknown>;
  /** Resolves when the call has ended, however it did. Absent from then on. */
  running: Promise<void> | undefined;
  error?: string;
}

const READS = new Set(['get', 'list', 'logs', 'owned', 'resolve', 'serves', 'remote']);
const ignore = (): void => undefined;
const errorsOfCalls = new WeakSet<object>();

/** Whether a call on some pass's `ctx` rejected with this error. If nothing handles it, an `await` is missing. */
export function isFromPassCall(error: unknown): boolean {
  return errorsOfCalls.has(error as object);
}

/** A pass, as the maker of requests. It may write until it is aborted or has ended, and must await each call. */
export class PassCaller implements Caller {
  readonly environment: PassEnvironment;
  readonly group: CallerGroup;
  readonly key: string;
  readonly pass: Pass;
  /** False where no pass of this key need follow, as after `finalize`, or in `init`. */
  isRunAgainOnChange = true;
  /** False for `init` and a periodic function, which have no key to wake. */
  canTrack = true;
  #hasEnded = false;
  #onEnd: (() => void)[] | undefined;
  readonly #assertLeads: () => void;
  #id: number | undefined;
  #log: Logger | undefined;
  /** The calls that are running, and those that have ended unawaited. */
  #calls: Set<Call> | undefined;

  constructor(environment: PassEnvironment, pass: Pass, assertLeads = environment.connection.assertCanWrite) {
    this.environment = environment;
    this.group = environment.group;
    this.key = pass.key;
    this.pass = pass;
    this.#assertLeads = assertLeads;
  }

  get signal(): AbortSignal {
    return this.pass.signal;
  }

  get writes(): string[] | undefined {
    return this.pass.writes;
  }

  get details(): Pass['details'] {
    return this.pass.details;
  }

  /** A pass is numbered when it first needs its logger, so one that runs no user code uses no number. */
  get log(): Logger {
    const { name, connection } = this.environment;
    this.#id ??= this.environment.nextPassId();
    return (this.#log ??= withFields(connection.runtime.logger, {
      controller: name,
      key: this.key,
      pass: this.#id,
    }));
  }

  assertCanWrite(): void {
    if (this.#hasEnded)
      throw new Error(`The pass of ${this.key} has ended, and can no longer write. Await every call on ctx.`);
    if (this.pass.aborted) throw this.pass.aborted;
    this.#assertLeads();
  }

  get trackingPass(): Caller['trackingPass'] {
    return this.canTrack ? () => (this.#hasEnded ? undefined : this.pass) : undefined;
  }

  onEnd(callback: () => void): void {
    if (this.#hasEnded) callback();
    else (this.#onEnd ??= []).push(callback);
  }

  /** A pass that succeeded has made all the tracked reads that its key still needs. */
  end(hasSucceeded: boolean): void {
    this.#hasEnded = true;
    if (hasSucceeded && !this.pass.aborted) this.group.dependencies?.keepOnly(this.key, this.pass);
    for (const callback of this.#onEnd ?? []) callback();
  }

  isWokenBy(cache: Cache, object: KubeObject): boolean {
    return this.isRunAgainOnChange && this.environment.wakes(this.key, cache, object);
  }

  /** Gives the promise that user code gets for a call. Its rejection never ends the process. */
  readonly follow = <T>(method: string, work: Promise<T>): Promise<T> => {
    if (this.#hasEnded && !READS.has(method)) this.warnOfLateCall(method);
    const calls = (this.#calls ??= new Set());
    let settle!: { resolve: (value: T) => void; reject: (error: unknown) => void };
    const promise = new CallPromise<T>((resolve, reject) => (settle = { resolve, reject }));
    const end = (): void => {
      call.running = undefined;
      if (promise.isAwaited) calls.delete(call);
    };
    const running = work.then(
      (value) => {
        end();
        settle.resolve(value);
      },
      (error: unknown) => {
        end();
        call.error = messageOf(error);
        if (typeof error === 'object' && error !== null) errorsOfCalls.add(error);
        void Promise.prototype.then.call(promise, undefined, ignore);
        settle.reject(error);
      },
    );
    const call: Call = { method, promise, running };
    calls.add(call);
    return promise;
  };

  warnOfLateCall(method: string): void {
    this.log.warn(
      `ctx.${method} was called after the pass of ${this.key} had ended, and has no effect. An await is missing.`,
    );
  }

  /** Runs the user's code. If that returns with writes still running, the pass waits for them, so none is cut off. */
  async run<T>(userCode: () => T | Promise<T>): Promise<T> {
    const unawaited = new Set<Call>();
    try {
      const result = await userCode();
      for (let writes; !this.pass.aborted && (writes = this.#runningWrites()).length > 0;) {
        for (const call of writes) unawaited.add(call);
        await Promise.all(writes.map(({ running }) => running ?? Promise.resolve()));
        // The code that was waiting for them may go on to its next call.
        await new Promise<void>((resolve) => this.environment.connection.runtime.clock.defer(resolve));
      }
      return result;
    } finally {
      if (this.#calls?.size || unawaited.size > 0) await this.#warnOfUnawaited(unawaited);
    }
  }

  #runningWrites(): Call[] {
    return this.#calls?.size
      ? [...this.#calls].filter(({ method, running }) => running && !READS.has(method))
      : [];
  }

  async #warnOfUnawaited(unawaited: Set<Call>): Promise<void> {
    // `await` calls `then` a tick later.
    await Promise.resolve();
    for (const call of this.#calls ?? []) if (!call.promise.isAwaited) unawaited.add(call);
    if (unawaited.size === 0) return;
    const methods = new Set(Array.from(unawaited, ({ method }) => `ctx.${method}`));
    const error = [...unawaited].find((call) => call.error)?.error;
    this.log.warn(
      `The pass of ${this.key} ended before it had awaited ${[...methods].join(' and ')}, so a failure there is not retried. Add the missing await.`,
      error === undefined ? {} : { error },
    );
  }
}
