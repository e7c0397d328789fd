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

export interface LeadershipSnapshot {
  readonly mode: 'leader' | 'shard';
  /** The state of the election machine, or of the shard coordinator. */
  readonly state: string;
  readonly identity: string;
  /** Who held the Lease when it was last read. */
  readonly holder?: string;
  /** The live replicas of a shard group. */
  readonly members?: readonly string[];
}

/** The actor tree as plain JSON. It holds names, states and error messages, and no object's body. */
export interface ManagerSnapshot {
  readonly controllers: Readonly<Record<string, SupervisorSnapshot>>;
  readonly watches: readonly WatchSnapshot[];
  readonly leadership?: LeadershipSnapshot;
}
