import { setMaxListeners } from 'node:events';
import { createRequire } from 'node:module';
import type { Dispatcher } from 'undici';
import type { Credentials } from '../kubeconfig/credentials.ts';
import type { Target } from '../kubeconfig/target.ts';

/**
 * Which sockets a request may use. A Lease has its own, so that a renewal never queues behind work. A
 * watch gets a new one, so that a silent watch is never replaced on a socket that died with it.
 */
export type Lane = 'work' | 'lease' | 'watch';

type Undici = typeof import('undici');

/** undici's index takes four times as long to load as its pool alone, so only a proxy pays for it. */
const load = createRequire(import.meta.url);

const MAX_SOCKETS_PER_LANE = 64;
/** Shorter than the idle time-outs of the API server and of common load balancers. */
const KEEP_ALIVE_MS = 30_000;

/** The HTTP/1.1 connection pools to one server. */
export class Connections {
  readonly #target: Target;
  readonly #current = new Map<Lane, Dispatcher>();
  /** Every pool that may still have a socket, with what ends the ones that are still connecting. */
  readonly #open = new Map<Dispatcher, AbortController>();
  #tls: Credentials['tls'] | undefined;

  constructor(target: Target) {
    this.#target = target;
  }

  /** The caller destroys a watch's pool when the watch ends. */
  pool(lane: Lane, tls: Credentials['tls']): Dispatcher {
    if (tls !== this.#tls) {
      this.#tls = tls;
      this.retireAll();
    }
    let pool = this.#current.get(lane);
    if (!pool) {
      pool = this.#create(tls);
      if (lane !== 'watch') this.#current.set(lane, pool);
    }
    return pool;
  }

  /** Lets a pool finish its requests, and gives it no more. */
  retire(pool: Dispatcher): void {
    for (const [lane, current] of this.#current) {
      if (current !== pool) continue;
      this.#current.delete(lane);
      const forget = (): Promise<void> => this.destroy(pool);
      void pool.close().then(forget, forget);
    }
  }

  retireAll(): void {
    for (const pool of this.#current.values()) this.retire(pool);
  }

  async destroy(pool: Dispatcher): Promise<void> {
    const connecting = this.#open.get(pool);
    if (!connecting) return;
    this.#open.delete(pool);
    const destroyed = pool.destroy();
    connecting.abort();
    await destroyed;
  }

  async close(): Promise<void> {
    this.#current.clear();
    await Promise.all([...this.#open.keys()].map((pool) => this.destroy(pool)));
  }

  #create(tls: Credentials['tls']): Dispatcher {
    const connecting = new AbortController();
    const { signal } = connecting;
    setMaxListeners(0, signal);
    // Sockets take a signal, though the types of TLS options leave it out.
    const abortable: object = { signal };
    const connect = { ...tls, ...abortable };
    // Deadlines are kept by each exchange, which also counts the wait for a socket.
    const options = {
      connections: MAX_SOCKETS_PER_LANE,
      keepAliveTimeout: KEEP_ALIVE_MS,
      headersTimeout: 0,
      bodyTimeout: 0,
    };
    const { origin, proxyUrl } = this.#target;
    const pool = proxyUrl
      ? new (load('undici') as Undici).ProxyAgent({
          ...options,
          uri: proxyUrl,
          requestTls: connect,
          proxyTls: abortable,
        })
      : new (load('undici/lib/dispatcher/pool.js') as Undici['Pool'])(origin, { ...options, connect });
    this.#open.set(pool, connecting);
    return pool;
  }
}
