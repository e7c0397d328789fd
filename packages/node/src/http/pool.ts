import { Socket } from 'node:net';
import type { Credentials } from '../kubeconfig/credentials.ts';
import type { Target } from '../kubeconfig/target.ts';
import { Connection, type ConnectionOwner } from './connection.ts';
import { dial } from './dial.ts';
import type { Exchange } from './exchange.ts';

const MAX_CONNECTIONS = 64;
const CONNECT_TIMEOUT_MS = 10_000;

const closedError = (): Error => new Error('the connection was closed');

/** HTTP/1.1 connections to one server, under one certificate. Each exchange keeps its own deadline. */
export class Pool implements ConnectionOwner {
  /** Whether it has had an answer, and so may hold an idle socket. */
  isUsed = false;
  readonly #target: Target;
  readonly #tls: Credentials['tls'];
  /** Those that are still connecting too. */
  readonly #sockets = new Set<Socket>();
  /** The most recently used is last. */
  #idle: Connection[] = [];
  /** Oldest first. Each goes on the first connection that is free, or new. */
  readonly #waiting = new Set<Exchange>();
  #open = 0;
  #opening = 0;
  #onIdle: (() => void) | undefined;
  #isDestroyed = false;

  constructor(target: Target, tls: Credentials['tls']) {
    this.#target = target;
    this.#tls = tls;
  }

  send(exchange: Exchange): void {
    for (let connection; (connection = this.#idle.pop());) {
      if (!connection.isUsable) {
        connection.destroy();
        continue;
      }
      if (!connection.carry(exchange)) this.#idle.push(connection);
      return;
    }
    this.#waiting.add(exchange);
    this.#grow();
  }

  /** Calls back once the requests that it has been given have ended. */
  whenIdle(callback: () => void): void {
    this.#onIdle = callback;
    this.#tellIfIdle();
  }

  destroy(): void {
    this.#isDestroyed = true;
    for (const exchange of this.#waiting) exchange.fail(closedError());
    this.#waiting.clear();
    for (const socket of this.#sockets) socket.destroy(closedError());
  }

  connectionFree(connection: Connection): void {
    for (const exchange of this.#waiting) {
      this.#waiting.delete(exchange);
      if (connection.carry(exchange)) return;
    }
    this.#idle.push(connection);
    this.#tellIfIdle();
  }

  connectionClosed(connection: Connection): void {
    this.#open--;
    this.#idle = this.#idle.filter((other) => other !== connection);
    this.#grow();
    this.#tellIfIdle();
  }

  #tellIfIdle(): void {
    if (this.#waiting.size === 0 && this.#idle.length === this.#open) this.#onIdle?.();
  }

  #grow(): void {
    while (this.#opening < this.#waiting.size && this.#open + this.#opening < MAX_CONNECTIONS)
      void this.#connect();
  }

  /** A connection that cannot be made fails the exchange that has waited longest. */
  async #connect(): Promise<void> {
    this.#opening++;
    const outcome = await this.#dial().catch((error: unknown) => error as Error);
    this.#opening--;
    if (!(outcome instanceof Socket)) {
      for (const exchange of this.#waiting) {
        this.#waiting.delete(exchange);
        if (exchange.hasEnded) continue;
        exchange.fail(outcome);
        break;
      }
      this.#grow();
      this.#tellIfIdle();
      return;
    }
    this.#open++;
    this.connectionFree(new Connection(outcome, this));
  }

  async #dial(): Promise<Socket> {
    let newest: Socket | undefined;
    const deadline = setTimeout(() => {
      newest?.destroy(Object.assign(new Error('the connection timed out'), { code: 'ETIMEDOUT' }));
    }, CONNECT_TIMEOUT_MS);
    const keep = <S extends Socket>(socket: S): S => {
      // A TLS socket ends the one beneath it. Node can crash if that one is destroyed first.
      if (newest) this.#sockets.delete(newest);
      newest = socket;
      this.#sockets.add(socket);
      // Whoever is using the socket hears of its error too.
      socket.on('error', () => undefined).once('close', () => this.#sockets.delete(socket));
      return this.#isDestroyed ? socket.destroy(closedError()) : socket;
    };
    try {
      return await dial(this.#target, this.#tls, keep);
    } catch (error) {
      newest?.destroy();
      throw error;
    } finally {
      clearTimeout(deadline);
    }
  }
}
