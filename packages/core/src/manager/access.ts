import { NotLeaderError, type Caller } from '../client/caller.ts';
import type { Client } from '../client/client.ts';
import { Doubts } from '../client/doubts.ts';
import { Echoes } from '../client/echoes.ts';
import { Requests } from '../client/requests.ts';
import type { Services } from '../client/services.ts';
import type { EventInput } from '../client/event-recorder.ts';
import { informerOver, type Informer } from '../cache/informer.ts';
import type { KubeObject } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { within } from '../base/clock.ts';
import { deferred } from '../base/deferred.ts';
import { newStatusWriter, type StatusWriter } from '../client/status/status-writer.ts';
import { CLIENT_NAME } from './services.ts';

/** The cluster as a manager offers it to code outside any controller. */
export class Access {
  readonly client: Client;
  readonly statusWriter: StatusWriter;
  readonly #services: Services;
  /** The kinds that `informer` was asked for. */
  readonly #kinds: Resource[] = [];
  /** Aborts when the manager begins to stop. Absent until it starts. */
  #running: AbortSignal | undefined;

  constructor(services: Services, maxWaitingStatusUpdates: number) {
    const { caches, events, statuses, runtime, admit } = services;
    const group = {
      fieldManager: CLIENT_NAME,
      caches: caches.all,
      kinds: this.#kinds,
      echoes: new Echoes(),
      doubts: new Doubts(),
    };
    const caller: Caller = { group, key: CLIENT_NAME, signal: undefined, admit };
    const event = (object: KubeObject, input: EventInput): void => {
      events.record(CLIENT_NAME, object, input);
    };
    const admitOnceStarted = (): void => {
      if (!this.#running) throw new NotLeaderError('The manager has not started.');
      admit();
    };
    this.#services = services;
    this.client = Object.assign(new Requests(services, caller), { event }) as Client;
    this.statusWriter = newStatusWriter(
      statuses,
      { ...caller, admit: admitOnceStarted },
      maxWaitingStatusUpdates,
      runtime.logger,
    );
  }

  informer(kind: Resource): Informer<KubeObject> {
    const cache = this.#services.caches.obtain(kind);
    if (!this.#kinds.includes(kind)) this.#kinds.push(kind);
    if (this.#running?.aborted === false) void cache.sync();
    return informerOver(cache, kind, this.#services.runtime.logger);
  }

  /** Resolves once the informers that were asked for have synced. */
  async start(running: AbortSignal, timeoutMs: number): Promise<void> {
    const { caches, runtime } = this.#services;
    this.#running = running;
    const wanted = this.#kinds.map((kind) => caches.obtain(kind));
    if (wanted.length === 0) return;
    const cancelled = deferred();
    running.addEventListener('abort', () => {
      cancelled.reject(running.reason);
    });
    const synced = Promise.all(wanted.map((cache) => cache.sync()));
    if (await within(runtime.clock, timeoutMs, Promise.race([synced, cancelled.promise]))) return;
    const problems = wanted.flatMap((cache) => cache.problems());
    throw new Error(`The manager did not start: after ${timeoutMs / 1_000} s, ${problems.join('; ')}`);
  }
}
