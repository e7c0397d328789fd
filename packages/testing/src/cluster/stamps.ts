import type { Clock } from '@kubeactor/core';
import { seededRandom } from '../time/seeded-random.ts';

const SUFFIX_LETTERS = 'bcdfghjklmnpqrstvwxz2456789';
const SUFFIX_LENGTH = 5;
const MAX_NAME_LENGTH = 63;

/** What the server makes up. Given the same requests at the same times, it is the same on every run. */
export class Stamps {
  readonly #clock: Clock;
  readonly #random = seededRandom(0);
  #uids = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  continueFrom(other: Stamps): void {
    this.#uids = other.#uids;
  }

  /** To the second, as metadata has it. */
  now(): string {
    return `${new Date(this.#clock.wallMs()).toISOString().slice(0, 19)}Z`;
  }

  uid(): string {
    return `00000000-0000-4000-8000-${String(++this.#uids).padStart(12, '0')}`;
  }

  name(prefix: string): string {
    const letter = (): string => SUFFIX_LETTERS.charAt(this.#random() * SUFFIX_LETTERS.length);
    return (
      prefix.slice(0, MAX_NAME_LENGTH - SUFFIX_LENGTH) +
      Array.from({ length: SUFFIX_LENGTH }, letter).join('')
    );
  }
}
