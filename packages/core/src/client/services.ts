import type { Cluster } from '../cluster/cluster.ts';
import type { EventRecorder } from '../events/recorder.ts';
import type { Caches } from '../informer/caches.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { StatusHandlers } from '../status/handlers.ts';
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
