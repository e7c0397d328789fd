import { Observable, Subscription } from 'rxjs';
import type { ListPage, ListRequest, WatchEvent, WatchRequest } from '../api/cluster.ts';
import { keyOf, type KubeObject } from '../api/object.ts';
import type { ListWatch } from '../api/resource.ts';
import { Backlog } from '../base/backlog.ts';
import { extended } from '../base/json.ts';
import type { Runtime } from '../base/runtime.ts';
import type { UserCode } from '../base/turns.ts';

/** A watch that gets this far ahead is ended, and the server keeps the rest until it is resumed. */
const MAX_WAITING_EVENTS = 5_000;

/** Names the code that runs for each object of a cache. A user's `listWatch` may hand over anything as an object. */
export function cacheCodeOf(kind: string, object?: Partial<KubeObject>): UserCode {
  return {
    key: object?.metadata ? keyOf(object.metadata) : '',
    code: `a transform, an index or a subscriber of ${kind}`,
  };
}

/** A source that hands over objects and events in order, but only while the event loop's turn has time left. */
export class PacedSource implements ListWatch {
  readonly #source: ListWatch;
  readonly #runtime: Runtime;

  constructor(source: ListWatch, runtime: Runtime) {
    this.#source = source;
    this.#runtime = runtime;
  }

  async list(request: ListRequest, onObject: (object: KubeObject) => void): Promise<ListPage> {
    const backlog = new Backlog(this.#runtime);
    let failure: { readonly error: unknown } | undefined;
    try {
      const whenReady = (): Promise<void> | undefined => backlog.whenEmpty();
      const page = await this.#source.list(extended(request, { whenReady }), (object) => {
        backlog.run(cacheCodeOf(request.type.kind, object), () => {
          try {
            request.signal?.throwIfAborted();
            if (!failure) onObject(object);
          } catch (error) {
            failure ??= { error };
          }
        });
      });
      if (backlog.size > 0) await backlog.whenEmpty();
      if (failure) throw failure.error;
      return page;
    } finally {
      backlog.clear();
    }
  }

  /** Events that are still waiting when it is unsubscribed are dropped. */
  watch(request: WatchRequest): Observable<WatchEvent> {
    const events = this.#source.watch(request);
    return new Observable((subscriber) => {
      const backlog = new Backlog(this.#runtime);
      const upstream = new Subscription();
      const end = (tell: () => void): void => {
        if (upstream.closed) return;
        upstream.unsubscribe();
        backlog.run(cacheCodeOf(request.type.kind), tell);
      };
      const complete = (): void => end(() => subscriber.complete());
      subscriber.add(upstream);
      subscriber.add(() => backlog.clear());
      upstream.add(
        events.subscribe({
          next: (event) => {
            if (upstream.closed) return;
            const object = 'object' in event ? event.object : undefined;
            // With no object, no user's code runs, and timing the turn would be most of an idle watch's work.
            if (!object && backlog.size === 0) subscriber.next(event);
            else backlog.run(cacheCodeOf(request.type.kind, object), () => subscriber.next(event));
            if (backlog.size >= MAX_WAITING_EVENTS) complete();
          },
          error: (error: unknown) => end(() => subscriber.error(error)),
          complete,
        }),
      );
    });
  }
}
