import { JsonBuffer, parseJson, UnreadableAnswer } from './json-buffer.ts';

const NEWLINE = 0x0a;

/** Reads a watch's body: one JSON value to a line, however the lines are cut into chunks. */
export class WatchParser {
  readonly #line = new JsonBuffer();
  readonly #onValue: (value: unknown) => void;

  constructor(onValue: (value: unknown) => void) {
    this.#onValue = onValue;
  }

  write(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const line = this.#line.finish(chunk, start, end);
      start = end + 1;
      if (line.trim()) this.#onValue(parseJson(line));
    }
    if (start < chunk.length) this.#line.add(chunk.subarray(start));
  }

  end(): void {
    if (this.#line.text().trim()) throw new UnreadableAnswer('the stream ended in the middle of an event');
  }
}
