const LOG_PERIOD_MS = 5_000;
const CLEAR_LINE = '\r\u001b[K';

/** One line that is rewritten on a terminal. Elsewhere, a new one every few seconds. */
export class Progress {
  readonly #stream: NodeJS.WriteStream;
  #loggedAtMs = performance.now();

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  show(text: string): void {
    if (this.#stream.isTTY) {
      this.#stream.write(CLEAR_LINE + text);
    } else if (performance.now() - this.#loggedAtMs >= LOG_PERIOD_MS) {
      this.#loggedAtMs = performance.now();
      this.#stream.write(`${text}\n`);
    }
  }

  /** Makes way for other output. */
  clear(): void {
    if (this.#stream.isTTY) this.#stream.write(CLEAR_LINE);
  }
}
