import type { Cluster } from '../api/cluster.ts';
import { cutAtLimit, isTooDeep } from '../api/nesting.ts';
import type { ResourceType } from '../api/resource.ts';
import { warnOnceWith, type WarnOnce } from '../base/logger.ts';
import type { Runtime } from '../base/runtime.ts';
import { Caches } from '../cache/caches.ts';
import type { WatchTimings } from '../cache/reflector.ts';
import { Discovery } from './discovery.ts';
import { EventRecorder, type RecorderSettings } from './event-recorder.ts';
import { FieldManagers } from './field-ownership.ts';
import { Reader } from './reader.ts';
import { ServerNormalizations } from './server-normalizations.ts';
import { StatusHandlers } from './status/handlers.ts';
import { Writer } from './writer.ts';

export interface ConnectionSettings {
  readonly runtime: Runtime;
  readonly cluster: Cluster;
  /** Namespaced kinds are watched in these alone. None means all. */
  readonly namespaces: readonly string[];
  readonly timings: WatchTimings;
  readonly eventLimit: RecorderSettings['limit'];
  /** Throws unless this replica may write at this moment. */
  readonly assertCanWrite: () => void;
  /** Ends the requests that no pass owns. */
  readonly signal: AbortSignal;
}

/** The cluster, with each 404 checked against discovery, and each answer safe to copy and compare. */
function checked(cluster: Cluster, discovery: Discovery): Cluster {
  const explained = async (error: unknown, type: ResourceType): Promise<never> => {
    throw await discovery.explain(error, type);
  };
  return {
    request: (request) =>
      cluster.request(request).then(
        (answer) => {
          if (answer.object && isTooDeep({ ...answer.object, metadata: undefined }))
            cutAtLimit(answer.object);
          return answer;
        },
        (error: unknown) => explained(error, request.type),
      ),
    list: (request, onObject) =>
      cluster.list(request, onObject).catch((error: unknown) => explained(error, request.type)),
    watch: (request) => cluster.watch(request),
  };
}

/** One cluster's discovery, caches, reads and writes, which all of a manager's controllers share. */
export class Connection {
  readonly runtime: Runtime;
  readonly cluster: Cluster;
  readonly discovery: Discovery;
  readonly caches: Caches;
  readonly reader: Reader;
  readonly writer: Writer;
  readonly statuses: StatusHandlers;
  readonly events: EventRecorder;
  readonly fieldManagers = new FieldManagers();
  readonly normalizations = new ServerNormalizations();
  readonly warnOnce: WarnOnce;
  readonly assertCanWrite: () => void;

  constructor(settings: ConnectionSettings) {
    const { runtime, namespaces, timings, eventLimit: limit, assertCanWrite, signal } = settings;
    const { normalizations } = this;
    this.runtime = runtime;
    this.assertCanWrite = assertCanWrite;
    this.warnOnce = warnOnceWith(runtime.logger);
    this.discovery = new Discovery(settings.cluster, runtime.clock, this.warnOnce);
    const cluster = (this.cluster = checked(settings.cluster, this.discovery));
    this.caches = new Caches({
      runtime,
      cluster,
      namespaces,
      timings,
      entriesToKeep: this.fieldManagers.entriesToKeep,
      onDeleted: (uid) => {
        normalizations.forget(uid);
        this.events.forget(uid);
      },
    });
    const reader = (this.reader = new Reader(cluster, namespaces, runtime.logger));
    const writer = (this.writer = new Writer(cluster, this.caches, reader));
    this.statuses = new StatusHandlers({ runtime, reader, writer, normalizations, signal });
    this.events = new EventRecorder({ runtime, cluster, signal, assertCanWrite, limit });
  }
}
