import http, { type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { Credentials } from '../kubeconfig/credentials.ts';
import type { Target } from '../kubeconfig/target.ts';
import { dial } from './dial.ts';
import type { Exchange } from './exchange.ts';

export interface Outgoing {
  readonly method: string;
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body: Buffer | undefined;
}

const MAX_SOCKETS = 64;
/** Shorter than the idle time-outs of the API server and of common load balancers. */
const KEEP_ALIVE_MS = 30_000;
const CONNECT_TIMEOUT_MS = 10_000;

const closedError = (): Error => new Error('the connection was closed');

/** HTTP/1.1 connections to one server, under one certificate. Each exchange keeps its own deadline. */
export class Pool {
  /** Whether it has had an answer, and so may hold an idle socket. */
  isUsed = false;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #sockets = new Set<Socket>();
  /** The limit on sockets is kept here, since Node's agent does not count those that are still being opened. */
  readonly #waiting = new Map<Exchange, Outgoing>();
  #sending = 0;
  #onIdle: (() => void) | undefined;
  #isDestroyed = false;

  constructor(target: Target, tls: Credentials['tls']) {
    this.#protocol = target.origin.startsWith('https:') ? https : http;
    this.#agent = Object.assign(new this.#protocol.Agent({ keepAlive: true, timeout: KEEP_ALIVE_MS }), {
      // All of its sockets are alike.
      getName: () => 'server',
      createConnection: (_: unknown, done: (error: unknown, socket?: Socket) => void): void => {
        this.#open(target, tls).then((socket) => done(null, socket), done);
      },
    });
  }

  send(outgoing: Outgoing, exchange: Exchange): void {
    if (this.#sending >= MAX_SOCKETS) {
      this.#waiting.set(exchange, outgoing);
      return;
    }
    const { method, path, headers, body } = outgoing;
    try {
      const request = this.#protocol.request({ agent: this.#agent, method, path, headers });
      this.#sending++;
      // Its socket becomes free just after this event.
      request.once('close', () => queueMicrotask(this.#sendNext));
      exchange.carry(request, body);
    } catch (error) {
      exchange.fail(error as Error);
    }
  }

  /** Calls back once the requests that it has been given have ended. */
  whenIdle(callback: () => void): void {
    if (this.#sending === 0) callback();
    else this.#onIdle = callback;
  }

  destroy(): void {
    this.#isDestroyed = true;
    for (const exchange of this.#waiting.keys()) exchange.fail(closedError());
    this.#waiting.clear();
    for (const socket of this.#sockets) socket.destroy(closedError());
  }

  readonly #sendNext = (): void => {
    this.#sending--;
    for (const [exchange, outgoing] of this.#waiting) {
      if (this.#sending >= MAX_SOCKETS) return;
      this.#waiting.delete(exchange);
      if (!exchange.hasEnded) this.send(outgoing, exchange);
    }
    if (this.#sending === 0) this.#onIdle?.();
  };

  async #open(target: Target, tls: Credentials['tls']): Promise<Socket> {
    let newest: Socket | undefined;
    const deadline = setTimeout(() => {
      newest?.destroy(Object.assign(new Error('the connection timed out'), { code: 'ETIMEDOUT' }));
    }, CONNECT_TIMEOUT_MS);
    const keep = <S extends Socket>(socket: S): S => {
      newest = socket;
      this.#sockets.add(socket);
      // Whoever is using the socket hears of its error too.
      socket.on('error', () => undefined).once('close', () => this.#sockets.delete(socket));
      return this.#isDestroyed ? socket.destroy(closedError()) : socket;
    };
    try {
      return await dial(target, tls, keep);
    } catch (error) {
      newest?.destroy();
      throw error;
    } finally {
      clearTimeout(deadline);
    }
  }
}
