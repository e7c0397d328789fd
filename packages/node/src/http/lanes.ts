import type { Credentials } from '../kubeconfig/credentials.ts';
import type { Target } from '../kubeconfig/target.ts';
import { Pool } from './pool.ts';

/**
 * Which sockets a request may use. A Lease has its own, so that a renewal never queues behind work. A
 * watch gets a new one, so that a silent watch is never replaced on a socket that died with it.
 */
export type Lane = 'work' | 'lease' | 'watch';

/** The pool of each lane to one server. */
export class Lanes {
  readonly #target: Target;
  readonly #current = new Map<Lane, Pool>();
  /** Every pool that may still have a socket. */
  readonly #open = new Set<Pool>();
  #tls: Credentials['tls'] | undefined;

  constructor(target: Target) {
    this.#target = target;
  }

  /** The caller destroys a watch's pool when the watch ends. */
  pool(lane: Lane, tls: Credentials['tls']): Pool {
    if (tls !== this.#tls) {
      this.#tls = tls;
      this.retireAll();
    }
    let pool = this.#current.get(lane);
    if (!pool) {
      pool = new Pool(this.#target, tls);
      this.#open.add(pool);
      if (lane !== 'watch') this.#current.set(lane, pool);
    }
    return pool;
  }

  /** Lets a pool finish its requests, and gives it no more. */
  retire(pool: Pool): void {
    for (const [lane, current] of this.#current) {
      if (current !== pool) continue;
      this.#current.delete(lane);
      pool.whenIdle(() => this.destroy(pool));
    }
  }

  retireAll(): void {
    for (const pool of this.#current.values()) this.retire(pool);
  }

  destroy(pool: Pool): void {
    if (this.#open.delete(pool)) pool.destroy();
  }

  close(): void {
    this.#current.clear();
    for (const pool of this.#open) this.destroy(pool);
  }
}
