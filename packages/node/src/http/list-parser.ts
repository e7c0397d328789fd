import { JsonBuffer, notKubernetes, parseJson } from './json-buffer.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const ENDS_WITH_ITEMS_KEY = /[{,]\s*"items"\s*:\s*\[$/;

/**
 * Reads a list's body an item at a time, so that a server that ignores `limit` cannot make us hold a
 * whole list as text. It only finds where items begin and end; `JSON.parse` reads them.
 */
export class ListParser {
  /** Everything outside the items. A custom kind's `metadata` comes after them, a built-in's before. */
  readonly #envelope = new JsonBuffer();
  readonly #item = new JsonBuffer();
  readonly #onItem: (item: unknown) => void;
  /** Open brackets: 1 in the envelope, 2 between items, more inside one. */
  #depth = 0;
  #inItems = false;
  #inString = false;
  /** 1 when the last chunk ended on a backslash, whose character is still to be skipped. */
  #skip = 0;

  constructor(onItem: (item: unknown) => void) {
    this.#onItem = onItem;
  }

  write(chunk: Buffer): void {
    const { length } = chunk;
    let inString = this.#inString;
    /** Where the bytes begin that are not yet in a buffer. */
    let start = 0;
    let at = this.#skip;
    while (at < length) {
      const byte = chunk[at++];
      if (inString) {
        if (byte === QUOTE) inString = false;
        else if (byte === BACKSLASH) at++;
      } else if (byte === QUOTE) {
        inString = true;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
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

  /** The list without its items. */
  end(): unknown {
    if (this.#inItems) throw notKubernetes('ends in the middle of its items');
    return parseJson(this.#envelope.text());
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
