import type { Cache } from '../cache/cache.ts';
import type { Resource } from '../api/resource.ts';
import type { Doubts } from './doubts.ts';
import type { Echoes } from './echoes.ts';

/** What a controller's passes share, or the users of `manager.client`. */
export interface CallerGroup {
  readonly fieldManager: string;
  /** The caches that it reads from, and the kinds as it declared them. */
  readonly caches: readonly Cache[];
  readonly kinds: readonly Resource[];
  readonly echoes: Echoes;
  readonly doubts: Doubts;
}

/** On whose behalf a request is made. */
export interface Caller {
  readonly group: CallerGroup;
  readonly key: string;
  readonly signal: AbortSignal | undefined;
  /** Collects a line for each write, while an observer is attached. */
  readonly writes?: string[] | undefined;
  /** Throws unless a write may be sent at this moment. */
  admit(): void;
}

/** A write was refused because this replica does not lead, or has stopped. */
export class NotLeaderError extends Error {
  override readonly name = 'NotLeaderError';
}

export function mayWrite(caller: Pick<Caller, 'admit'>): boolean {
  try {
    caller.admit();
    return true;
  } catch {
    return false;
  }
}
