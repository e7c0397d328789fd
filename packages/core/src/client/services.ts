import type { Cluster } from '../api/cluster.ts';
import type { EventRecorder } from './event-recorder.ts';
import type { Caches } from '../cache/caches.ts';
import type { Runtime } from '../base/runtime.ts';
import type { StatusHandlers } from './status/handlers.ts';
import type { Gateway } from './gateway.ts';
import type { Reader } from './reader.ts';
import type { Writer } from './writer.ts';

/** What a manager gives all of its controllers. */
export interface Services {
  readonly runtime: Runtime;
  readonly cluster: Cluster;
  readonly caches: Caches;
  readonly reader: Reader;
  readonly writer: Writer;
  readonly gateway: Gateway;
  readonly statuses: StatusHandlers;
  readonly events: EventRecorder;
  /** The field managers, beyond the controllers' own, whose entries the caches keep. */
  readonly fieldManagers: Set<string>;
  /** Throws unless this replica may write at this moment. */
  readonly admit: () => void;
}
