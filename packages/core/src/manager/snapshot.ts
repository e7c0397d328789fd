import type { LeadershipSnapshot } from '../election/protocol.ts';
import type { SupervisorSnapshot } from '../engine/supervisor/snapshot.ts';

export interface WatchSnapshot {
  readonly kind: string;
  readonly namespace?: string;
  readonly selector?: string;
  /** The informer machine's state. */
  readonly state: string;
  /** Why it is failing, while it is. */
  readonly error?: string;
}

/** The actor tree as plain JSON. It holds names, states and error messages, and no object's body. */
export interface ManagerSnapshot {
  readonly controllers: Readonly<Record<string, SupervisorSnapshot>>;
  readonly watches: readonly WatchSnapshot[];
  readonly leadership?: LeadershipSnapshot;
}
