import type { Socket } from 'node:net';
import type { Exchange } from './exchange.ts';
import { ResponseParser } from './response-parser.ts';

/** Shorter than the idle time-outs of the API server and of common load balancers. */
const KEEP_ALIVE_MS = 30_000;
/** How long before a server's own time-out a socket is given up. */
const KEEP_ALIVE_MARGIN_MS = 1_000;

const resetError = (): Error => Object.assign(new Error('the connection was lost'), { code: 'ECONNRESET' });

export interface ConnectionOwner {
  connectionFree(connection: Connection): void;
  connectionClosed(connection: Connection): void;
}

/** One socket, which carries one exchange at a time. */
export class Connection {
  readonly #socket: Socket;
  readonly #owner: ConnectionOwner;
  #current: { readonly exchange: Exchange; readonly parser: ResponseParser } | undefined;
  #usableUntilMs = performance.now() + KEEP_ALIVE_MS;

  constructor(socket: Socket, owner: ConnectionOwner) {
    this.#socket = socket;
    this.#owner = owner;
    // An exchange's deadline is what keeps the process alive.
    socket.unref().on('data', this.#onData).on('error', this.destroy).on('end', this.#onEnd);
    socket.on('close', () => {
      this.destroy();
      owner.connectionClosed(this);
    });
  }

  /** False once the server may have closed it. */
  get isUsable(): boolean {
    return !this.#socket.destroyed && performance.now() < this.#usableUntilMs;
  }

  /** False, with nothing written, if the exchange is no longer to be sent. */
  carry(exchange: Exchange): boolean {
    if (!exchange.begin(this)) return false;
    this.#current = { exchange, parser: new ResponseParser(exchange) };
    if (exchange.isEndless) this.#socket.ref();
    this.#socket.write(exchange.request);
    return true;
  }

  readonly destroy = (error?: Error): void => {
    const current = this.#current;
    this.#current = undefined;
    this.#socket.destroy();
    current?.exchange.fail(error ?? resetError());
  };

  readonly #onEnd = (): void => {
    if (this.#current?.parser.state === 'untilClose') this.#current.exchange.finish();
    this.destroy();
  };

  readonly #onData = (bytes: Buffer): void => {
    const current = this.#current;
    let rest: Buffer | undefined;
    try {
      // Whatever comes unasked would be taken for the next request's answer.
      if (!current) throw resetError();
      rest = current.parser.write(bytes);
    } catch (error) {
      this.destroy(error as Error);
    }
    if (!rest || !current || this.#current !== current) return;
    this.#current = undefined;
    const { exchange, parser } = current;
    if (parser.state === 'upgraded' && exchange.wantsUpgrade) {
      this.#handOver(exchange, rest);
      return;
    }
    exchange.finish();
    // A server may answer before it has read the whole request.
    if (parser.keepsAlive && rest.length === 0 && this.#socket.writableLength === 0) this.#rest(exchange);
    else this.destroy();
  };

  #handOver(exchange: Exchange, rest: Buffer): void {
    const socket = this.#socket.off('data', this.#onData).off('end', this.#onEnd);
    // With its last listener gone, a stream would flow on, and drop what comes before the next one is added.
    socket.ref().pause();
    if (rest.length > 0) socket.unshift(rest);
    exchange.finish(socket);
  }

  #rest({ headers }: Exchange): void {
    const seconds = /timeout=(\d+)/.exec(headers.get('keep-alive') ?? '')?.[1];
    const allowedMs = seconds ? Number(seconds) * 1_000 - KEEP_ALIVE_MARGIN_MS : Infinity;
    this.#usableUntilMs = performance.now() + Math.min(allowedMs, KEEP_ALIVE_MS);
    this.#owner.connectionFree(this);
  }
}
