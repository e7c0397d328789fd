import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { Agent, request } from '../built-ins.ts';
import { type HttpConnection, lostConnection, QUIET_MS } from './connection.ts';
import { TCP_KEEP_ALIVE_MS } from './dial.ts';
import type { Exchange } from './exchange.ts';

/** The server sends a header for each of its warnings. */
const MAX_HEADER_BYTES = 256 * 1024;

export function receive(response: IncomingMessage, exchange: Exchange): void {
  response.on('data', (chunk: Buffer) => exchange.onBody(chunk));
  response.on('end', () => exchange.onEnd()).on('error', (error) => exchange.fail(error));
  exchange.onHead(response.statusCode ?? 0, response.headers);
}

/** HTTP/1.1, which carries one exchange at a time. It has no ping, so it is closed as soon as it is quiet. */
export class Http1Connection implements HttpConnection {
  readonly #socket: Socket;
  /** Has this one socket, and says when it can be used again. */
  readonly #agent = new Agent({ keepAlive: true, keepAliveMsecs: TCP_KEEP_ALIVE_MS });
  readonly #quiet = setTimeout(() => this.check(), QUIET_MS).unref();
  #exchange: Exchange | undefined;
  #freeAtMs = performance.now();
  #isUsed = false;

  constructor(socket: Socket, onChange: () => void) {
    this.#socket = socket;
    Object.assign(this.#agent, { createConnection: () => socket }).on('free', () => {
      this.#exchange = undefined;
      this.#isUsed = true;
      this.#freeAtMs = performance.now();
      this.#quiet.refresh();
      onChange();
    });
    // Bytes that arrive between requests would be taken for the next request's response.
    socket.on('data', () => this.check());
    socket.once('close', () => {
      clearTimeout(this.#quiet);
      onChange();
    });
  }

  get load(): number {
    return this.#exchange ? 1 : 0;
  }

  get room(): number {
    return this.#exchange || !this.#socket.writable ? 0 : 1;
  }

  get isQuiet(): boolean {
    return performance.now() - this.#freeAtMs >= QUIET_MS;
  }

  get isClosed(): boolean {
    return this.#socket.destroyed;
  }

  check(): void {
    if (!this.#exchange) this.destroy();
  }

  carry(exchange: Exchange): void {
    const { method, url, headers, body } = exchange.request;
    const outgoing = request({
      method,
      path: url.path,
      headers: { ...headers, host: url.host },
      agent: this.#agent,
      maxHeaderSize: MAX_HEADER_BYTES,
    });
    this.#exchange = exchange;
    outgoing.on('response', (response) => receive(response, exchange));
    outgoing.on('error', (error) => exchange.fail(error, this.#isUsed ? 'stale' : undefined));
    // A switch of protocol that was not asked for ends a request with no other event.
    outgoing.on('close', () => exchange.code === 0 && exchange.fail(lostConnection()));
    outgoing.on('socket', () => {
      if (!exchange.begin(() => this.destroy())) this.destroy();
      else outgoing.end(body === undefined ? undefined : Buffer.from(body));
    });
  }

  destroy(error = lostConnection()): void {
    this.#exchange?.fail(error);
    this.#socket.destroy();
  }
}
