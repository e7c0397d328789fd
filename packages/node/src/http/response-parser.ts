/** An answer's headers. Few are ever asked for, so they stay text until one is. */
export class Headers {
  readonly #head: string;
  readonly #lowerCase: string;

  constructor(head: string) {
    this.#head = head;
    this.#lowerCase = head.toLowerCase();
  }

  /** Takes a lower-case name. A repeated header's values are joined with commas. */
  get(name: string): string | undefined {
    const start = `\n${name}:`;
    let found: string | undefined;
    for (let at = this.#lowerCase.indexOf(start); at >= 0; at = this.#lowerCase.indexOf(start, at + 1)) {
      const end = this.#head.indexOf('\r', at);
      // `trim` would also take a byte 0xa0, which may end a character in UTF-8.
      const value = this.#head
        .slice(at + start.length, end < 0 ? undefined : end)
        .replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '');
      found = found === undefined ? value : `${found}, ${value}`;
    }
    return found;
  }
}

export interface ResponseHandler {
  onHead(code: number, headers: Headers): void;
  onBody(bytes: Buffer): void;
}

/** Of a head, of its trailers, and of the line before a chunk. */
export const MAX_HEAD_BYTES = 64 * 1024;

const STATUS_LINE = /^HTTP\/1\.([01]) ([1-5]\d\d)(?: [\t\x20-\x7e\x80-\xff]*)?(?=\r\n|$)/;
/** Any number of headers, each after its line break. */
const FIELDS = /^(?:\r\n[\w!#$%&'*+.^`|~-]+:[\t\x20-\x7e\x80-\xff]*)*$/;
/** Nothing that we talk to sends a chunk extension. */
const CHUNK_SIZE = /^[\da-f]{1,12}$/i;
const NO_BYTES = Buffer.alloc(0);

const malformed = (part: string): Error => new Error(`its answer is not HTTP/1.1, in ${part}`);

/**
 * Reads one HTTP/1.1 answer, however its bytes are split. It is stricter than Node's parser, which a fuzz test
 * holds it to, and throws on whatever could be read in two ways. Its errors quote nothing of the answer.
 */
export class ResponseParser {
  /** `done` and `upgraded` are final. */
  state: 'head' | 'body' | 'untilClose' | 'size' | 'chunk' | 'chunkEnd' | 'trailers' | 'done' | 'upgraded' =
    'head';
  /** Whether another request may follow on the connection. */
  keepsAlive = false;
  readonly #handler: ResponseHandler;
  /** The start of a head or a line whose end has yet to come. */
  #pending: Buffer = NO_BYTES;
  /** Of the body or the chunk; among the trailers, how much more may come. */
  #bytesLeft = 0;

  constructor(handler: ResponseHandler) {
    this.#handler = handler;
  }

  /** Gives the bytes that follow the answer, once that has ended. */
  write(received: Buffer): Buffer | undefined {
    const bytes = this.#pending.length > 0 ? Buffer.concat([this.#pending, received]) : received;
    this.#pending = NO_BYTES;
    let at = 0;
    while (this.state !== 'done' && this.state !== 'upgraded') {
      if (at === bytes.length) return undefined;
      const isBody = this.state === 'body' || this.state === 'chunk' || this.state === 'untilClose';
      at = isBody ? this.#readBody(bytes, at) : this.#readText(bytes, at);
    }
    return at === bytes.length ? NO_BYTES : bytes.subarray(at);
  }

  #readBody(bytes: Buffer, at: number): number {
    const end = Math.min(bytes.length, at + this.#bytesLeft);
    this.#bytesLeft -= end - at;
    if (this.#bytesLeft === 0) this.state = this.state === 'chunk' ? 'chunkEnd' : 'done';
    this.#handler.onBody(bytes.subarray(at, end));
    return end;
  }

  #readText(bytes: Buffer, at: number): number {
    const ending = this.state === 'head' ? '\r\n\r\n' : '\r\n';
    const end = bytes.indexOf(ending, at, 'latin1');
    if ((end < 0 ? bytes.length : end + ending.length) - at > MAX_HEAD_BYTES)
      throw new Error('its answer has more than 64 KiB of headers');
    if (end < 0) {
      // A server that speaks something else may never send the blank line.
      if (this.state === 'head' && !'HTTP/1.'.startsWith(bytes.toString('latin1', at, at + 7)))
        throw malformed('the status line');
      this.#pending = bytes.subarray(at);
      return bytes.length;
    }
    const text = bytes.toString('latin1', at, end);
    if (this.state === 'head') this.#onHead(text);
    else this.#onLine(text);
    return end + ending.length;
  }

  #onHead(text: string): void {
    const status = STATUS_LINE.exec(text);
    if (!status) throw malformed('the status line');
    if (!FIELDS.test(text.slice(status[0].length))) throw malformed('a header');
    const headers = new Headers(text);
    const code = Number(status[2]);
    const state = this.#framingOf(code, headers);
    // An interim answer, such as 103, is followed by the real one.
    if (code < 200 && code !== 101) return;
    this.state = state;
    this.keepsAlive =
      status[1] === '1' &&
      state !== 'untilClose' &&
      state !== 'upgraded' &&
      !/\bclose\b/i.test(headers.get('connection') ?? '');
    this.#handler.onHead(code, headers);
  }

  #framingOf(code: number, headers: Headers): ResponseParser['state'] {
    const length = headers.get('content-length');
    const encoding = headers.get('transfer-encoding');
    if (length !== undefined && (encoding !== undefined || !/^\d{1,15}$/.test(length)))
      throw malformed('its Content-Length');
    if (encoding !== undefined && encoding.toLowerCase() !== 'chunked')
      throw malformed('its Transfer-Encoding');
    if (code === 101) return 'upgraded';
    this.#bytesLeft = length === undefined ? Infinity : Number(length);
    if (code === 204 || code === 304 || this.#bytesLeft === 0) return 'done';
    return encoding ? 'size' : length ? 'body' : 'untilClose';
  }

  #onLine(line: string): void {
    if (this.state === 'size') {
      if (!CHUNK_SIZE.test(line)) throw malformed("a chunk's size");
      const size = parseInt(line, 16);
      this.#bytesLeft = size || MAX_HEAD_BYTES;
      this.state = size > 0 ? 'chunk' : 'trailers';
    } else if (line === '') {
      this.state = this.state === 'trailers' ? 'done' : 'size';
    } else if (this.state === 'chunkEnd') {
      throw malformed('the end of a chunk');
    } else if (
      (this.#bytesLeft -= line.length) < 0 ||
      !FIELDS.test(`\r\n${line}`) ||
      /^(content-length|transfer-encoding):/i.test(line)
    ) {
      throw malformed('a trailer');
    }
  }
}
