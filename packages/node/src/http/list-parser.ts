import { JsonBuffer, MAX_OBJECT_BYTES, notKubernetes, parseJson } from './json-buffer.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COLON = 0x3a;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const ENDS_WITH_ITEMS_KEY = /[{,]\s*"items"\s*:\s*\[$/;

/**
 * Reads a list's body a few items at a time, so that a server that ignores `limit` cannot make us hold a
 * whole list as text. It only finds where items begin and end; `JSON.parse` reads them.
 */
export class ListParser {
  /** Everything outside the items. A custom kind's `metadata` comes after them, a built-in's before. */
  readonly #envelope = new JsonBuffer();
  readonly #item = new JsonBuffer();
  readonly #onItem: (item: unknown) => void;
  readonly #minBatchBytes: number;
  readonly #batch: Buffer[] = [];
  #batchBytes = 0;
  /** Open brackets: 1 in the envelope, 2 between items, more inside one. */
  #depth = 0;
  #inItems = false;
  #inString = false;
  /** 1 when the last chunk ended on a backslash, whose character is still to be skipped. */
  #skip = 0;

  /** The server sends an item or two at a time, and many are read far more quickly together. */
  constructor(onItem: (item: unknown) => void, minBatchBytes = 64 * 1024) {
    this.#onItem = onItem;
    this.#minBatchBytes = minBatchBytes;
  }

  write(chunk: Buffer): void {
    this.#batch.push(chunk);
    this.#batchBytes += chunk.length;
    if (this.#batchBytes >= this.#minBatchBytes) this.#readBatch();
  }

  /** The list without its items. */
  end(): unknown {
    this.#readBatch();
    if (this.#inItems) throw notKubernetes('ends in the middle of its items');
    return parseJson(this.#envelope.text());
  }

  #readBatch(): void {
    const chunk = Buffer.concat(this.#batch.splice(0));
    this.#batchBytes = 0;
    const { length } = chunk;
    let inString = this.#inString;
    /** Where the bytes begin that are not yet in a buffer. */
    let start = 0;
    let at = this.#skip;
    let mayLeap = true;
    while (at < length) {
      const byte = chunk[at++];
      if (inString) {
        if (byte === QUOTE) inString = false;
        else if (byte === BACKSLASH) at++;
      } else if (byte === QUOTE) {
        inString = true;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (this.#inItems && this.#depth === 2 && mayLeap) {
          mayLeap = false;
          at = this.#leap(chunk, at - 1) + 1;
        }
        if (++this.#depth <= 3) start = this.#opened(chunk, start, at);
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        if (--this.#depth <= 2) start = this.#closed(chunk, start, at);
      }
    }
    this.#inString = inString;
    this.#skip = at - length;
    if (!this.#inItems) this.#envelope.add(chunk.subarray(start));
    else if (this.#depth > 2) this.#item.add(chunk.subarray(start));
  }

  /**
   * Reads the chunk's whole items in one go, and gives the start of the item that is left. It guesses that the
   * last item begins as the first does. A wrong guess cuts an item or a string short, and so cannot parse.
   */
  #leap(chunk: Buffer, start: number): number {
    const opening = chunk.toString('latin1', start, chunk.indexOf(COLON, start) + 1);
    const end = opening ? chunk.lastIndexOf(`},${opening}`, undefined, 'latin1') + 1 : 0;
    if (end <= start || end - start > MAX_OBJECT_BYTES) return start;
    let items: unknown[];
    try {
      items = JSON.parse(`[${chunk.toString('utf8', start, end)}]`) as unknown[];
    } catch {
      return start;
    }
    for (const item of items) this.#onItem(item);
    return end + 1;
  }

  #opened(chunk: Buffer, start: number, end: number): number {
    if (this.#inItems) return end - 1;
    if (this.#depth !== 2) return start;
    this.#envelope.add(chunk.subarray(start, end));
    this.#inItems = ENDS_WITH_ITEMS_KEY.test(this.#envelope.text());
    return end;
  }

  #closed(chunk: Buffer, start: number, end: number): number {
    if (!this.#inItems) return start;
    if (this.#depth === 2) this.#onItem(parseJson(this.#item.finish(chunk, start, end)));
    else this.#inItems = false;
    return end - 1;
  }
}
