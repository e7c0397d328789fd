import type { SharedFinalizerCheck } from './shared-finalizer.ts';

/** What a controller's watches have shown about some keys, beyond what its cache holds. Their next passes act on it. */
export class KeyNotes {
  /** Objects that hold our finalizer and have left the cache's selectors. Their passes read from the server. */
  readonly outsideSelectors = new Set<string>();
  /** Objects that have lost a child, perhaps to the garbage collector, since they were last known to be alive. */
  readonly lostChild = new Set<string>();
  /** Objects whose namespace is being deleted, once a pass has failed for that reason and said so. */
  readonly inTerminatingNamespace = new Set<string>();
  /** For a pass that has just failed: the standard conditions that it set itself, until its retry has been decided. */
  readonly ownConditions = new Map<string, ReadonlySet<string>>();
  readonly sharedFinalizer: SharedFinalizerCheck;
  /** Told that a key outside the selectors needs no further pass. */
  readonly onSettledOutside: (key: string) => void;

  constructor(sharedFinalizer: SharedFinalizerCheck, onSettledOutside: (key: string) => void) {
    this.sharedFinalizer = sharedFinalizer;
    this.onSettledOutside = onSettledOutside;
  }

  /** For a key whose last pass has settled. */
  release(key: string): void {
    this.lostChild.delete(key);
    this.ownConditions.delete(key);
    this.inTerminatingNamespace.delete(key);
  }
}
