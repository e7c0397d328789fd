import type { WatchSnapshot } from '../cache/reflector.ts';
import type { LeadershipSnapshot } from '../election/protocol.ts';
import type { SupervisorSnapshot } from '../engine/supervisor/snapshot.ts';

/** The actor tree as plain JSON. It holds names, states and error messages, and no object's body. */
export interface ManagerSnapshot {
  readonly controllers: Readonly<Record<string, SupervisorSnapshot>>;
  readonly watches: readonly WatchSnapshot[];
  readonly leadership?: LeadershipSnapshot;
}
