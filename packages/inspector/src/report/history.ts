import { truncate, type PassRecord } from '@kubeactor/core';
import { ActivityCounter } from './activity.ts';
import type { ActorView } from '../api.ts';

export const PASSES_PER_KEY = 20;
/** For one controller. Past it, each key's share shrinks; half of it is the most keys that survive that. */
export const MAX_PASSES = 60_000;
/** So that a start or a resync of many keys does not push out the failures and the writes. */
export const MAX_UNEVENTFUL_KEYS = 20_000;
const MAX_WRITES = 50;
export const MAX_ERROR_BYTES = 2_000;

export interface KeyHistory {
  /** Oldest first. */
  readonly passes: PassRecord[];
  /** The user's statechart, as its last pass left it. */
  statechart?: ActorView;
}

function isUneventful({ outcome, writes, effects }: PassRecord): boolean {
  return outcome === 'success' && writes.length === 0 && !effects;
}

function bounded(pass: PassRecord): PassRecord {
  const { error, writes, effects } = pass;
  if (error === undefined && writes.length <= MAX_WRITES && !effects) return pass;
  const omitted = writes.length - MAX_WRITES;
  return {
    ...pass,
    // A slice alone would keep the whole text in memory.
    error: error && Buffer.from(truncate(error, MAX_ERROR_BYTES)).toString(),
    writes: omitted > 0 ? [...writes.slice(0, MAX_WRITES), `and ${omitted} more`] : writes,
    // The last ones, since a failed effect usually ends its pass.
    ...(effects && { effects: effects.slice(-MAX_WRITES) }),
  };
}

/** One controller's recent passes, in bounded memory. It also knows the keys whose actors have been retired. */
export class History {
  readonly activity = new ActivityCounter();
  readonly keys = new Map<string, KeyHistory>();
  /** The passes held, over all keys. */
  #size = 0;

  of(key: string): KeyHistory {
    let history = this.keys.get(key);
    if (!history) this.keys.set(key, (history = { passes: [] }));
    return history;
  }

  add(pass: PassRecord): void {
    this.activity.count(pass.startedAtMs + pass.durationMs, pass.outcome === 'error');
    const passes = this.keys.get(pass.key)?.passes;
    if (!passes && this.keys.size >= MAX_UNEVENTFUL_KEYS && isUneventful(pass)) return;
    // Most keys have one pass, and an empty array that is pushed to takes room for seventeen.
    if (passes) passes.push(bounded(pass));
    else this.keys.set(pass.key, { passes: [bounded(pass)] });
    if (passes && passes.length > PASSES_PER_KEY) passes.shift();
    else if (++this.#size > MAX_PASSES) this.#shrink();
  }

  forget(key: string): void {
    this.#size -= this.keys.get(key)?.passes.length ?? 0;
    this.keys.delete(key);
  }

  /** Frees half at once, so that the sweep's cost is spread over many passes. */
  #shrink(): void {
    const kept = MAX_PASSES / 2;
    const share = Math.max(1, Math.floor(kept / this.keys.size));
    for (const [key, { passes }] of this.keys) {
      if (this.keys.size > kept) this.forget(key);
      else this.#size -= passes.splice(0, passes.length - share).length;
    }
  }
}
