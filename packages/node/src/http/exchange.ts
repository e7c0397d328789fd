import { setMaxListeners } from 'node:events';
import type { ClientRequest, IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { JsonBuffer } from './json-buffer.ts';

type Headers = Record<string, string | string[] | undefined>;

/** What one attempt needs from its caller. Whatever a callback throws ends the attempt with that error. */
export interface ExchangeHooks {
  readonly signal?: AbortSignal | undefined;
  /** Called with a socket in hand, just before the first byte is written. */
  readonly admit?: (() => void) | undefined;
  /** Takes a successful answer's body as it arrives. Without it, the body is gathered. */
  readonly stream?: { opened?(headers: Headers): void; write(chunk: Buffer): void } | undefined;
  /** Whether the answer may stay open, and silent, for as long as it likes. */
  readonly isEndless?: boolean | undefined;
}

/** A pass may have any number of requests under way, and past ten listeners Node would warn of a leak. */
export function listen(signal: AbortSignal, onAbort: () => void): void {
  setMaxListeners(0, signal);
  signal.addEventListener('abort', onAbort);
}

/**
 * One attempt at a request, under one timer. `done` rejects for the caller's own reasons (an abort, or a
 * hook that threw); a network fault is left in `fault`.
 */
export class Exchange {
  /** 0 until the answer begins. */
  code = 0;
  headers: Headers = {};
  readonly body = new JsonBuffer();
  fault: Error | 'timeout' | undefined;
  /** Whether the server may have received the request. */
  wasSent = false;
  /** The connection, once the server has agreed to an upgrade. The caller destroys it. */
  socket: Duplex | undefined;
  readonly done: Promise<void>;

  readonly #hooks: ExchangeHooks;
  readonly #onGiveUp: (why: 'timeout' | 'abort') => void;
  readonly #deadline: NodeJS.Timeout;
  #request: ClientRequest | undefined;
  #settle: { resolve(): void; reject(reason: unknown): void } | undefined;

  /** `onGiveUp` is called at once, before whoever aborted can send a request in this one's place. */
  constructor(hooks: ExchangeHooks, timeoutMs: number, onGiveUp: (why: 'timeout' | 'abort') => void) {
    this.#hooks = hooks;
    this.#onGiveUp = onGiveUp;
    this.done = new Promise((resolve, reject) => {
      this.#settle = { resolve, reject };
    });
    this.#deadline = setTimeout(() => {
      this.fault = 'timeout';
      this.#end()?.resolve();
      this.#hangUp();
      onGiveUp('timeout');
    }, timeoutMs);
    if (hooks.signal) listen(hooks.signal, this.#onAbort);
  }

  get isSuccess(): boolean {
    return (this.code >= 200 && this.code < 300) || this.socket !== undefined;
  }

  get hasEnded(): boolean {
    return !this.#settle;
  }

  /** Sends a request of which nothing has been written yet, and follows its answer. */
  carry(request: ClientRequest, body: Buffer | undefined): void {
    this.#request = request;
    request.on('error', this.fail).on('response', this.#onResponse).on('upgrade', this.#onUpgrade);
    request.on('socket', () => {
      if (this.hasEnded) return;
      try {
        this.#hooks.admit?.();
        this.wasSent = true;
        request.end(body);
      } catch (error) {
        this.#abandon(error);
      }
    });
  }

  readonly fail = (error: Error): void => {
    if (this.#settle) this.fault = error;
    this.#end()?.resolve();
  };

  readonly #onUpgrade = (
    { statusCode = 0, headers }: IncomingMessage,
    socket: Duplex,
    head: Buffer,
  ): void => {
    this.code = statusCode;
    this.headers = headers;
    if (head.length > 0) socket.unshift(head);
    this.socket = socket;
    this.#end()?.resolve();
  };

  readonly #onResponse = (response: IncomingMessage): void => {
    this.code = response.statusCode ?? 0;
    this.headers = response.headers;
    response.on('error', this.fail).on('data', this.#onData);
    response.on('end', () => this.#end()?.resolve());
    if (!this.isSuccess) return;
    if (this.#hooks.isEndless) clearTimeout(this.#deadline);
    this.#hooks.stream?.opened?.(this.headers);
  };

  readonly #onData = (chunk: Buffer): void => {
    if (this.hasEnded) return;
    const { stream, isEndless } = this.#hooks;
    try {
      if (stream && this.isSuccess) {
        // A long list may take its time, as long as it keeps coming.
        if (!isEndless) this.#deadline.refresh();
        stream.write(chunk);
      } else {
        this.body.add(chunk);
      }
    } catch (error) {
      this.#abandon(error);
    }
  };

  readonly #onAbort = (): void => {
    this.#abandon(this.#hooks.signal?.reason);
    this.#onGiveUp('abort');
  };

  #abandon(reason: unknown): void {
    this.#end()?.reject(reason);
    this.#hangUp();
  }

  #hangUp(): void {
    this.#request?.destroy();
  }

  #end(): { resolve(): void; reject(reason: unknown): void } | undefined {
    const settle = this.#settle;
    this.#settle = undefined;
    clearTimeout(this.#deadline);
    this.#hooks.signal?.removeEventListener('abort', this.#onAbort);
    return settle;
  }
}
