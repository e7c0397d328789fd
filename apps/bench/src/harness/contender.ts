import { spawn, type ChildProcess } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { deferred } from '@kubeactor/core';
import { filter, firstValueFrom, ReplaySubject } from 'rxjs';
import type { Figures, Message } from '../protocol.ts';

const RUN_TIMEOUT_MS = 300_000;
const OUTPUT_TAIL_CHARS = 8_000;

/** One process under measurement. Its CPU and memory are read from outside, the same way for Go and for Node. */
export class Contender {
  readonly messages = new ReplaySubject<Message>();
  readonly #child: ChildProcess;
  readonly #startedAtMs = performance.now();
  readonly #ended = deferred<string>();
  readonly #name: string;
  #output = '';

  constructor(name: string, command: string, args: readonly string[]) {
    this.#name = basename(name);
    const channel = command === process.execPath ? 'ipc' : 'ignore';
    const child = spawn(command, args, {
      stdio: ['ignore', 'pipe', 'pipe', channel],
      // Extra certificates would have Node parse all of its own as it starts, which no side needs.
      env: { ...process.env, NODE_OPTIONS: '', NODE_EXTRA_CA_CERTS: undefined },
    });
    this.#child = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on('data', (chunk: Buffer) => {
        this.#output = (this.#output + chunk.toString()).slice(-OUTPUT_TAIL_CHARS);
      });
    }
    const kill = (): void => void child.kill('SIGKILL');
    process.once('exit', kill);
    child.on('message', (message: Message) => this.messages.next(message));
    child.on('error', (error) => (this.#output += error.message));
    child.once('close', (code, signal) => {
      process.off('exit', kill);
      this.#ended.resolve(`ended with ${signal ?? code}`);
    });
  }

  get elapsedMs(): number {
    return performance.now() - this.#startedAtMs;
  }

  /** The CPU time of all its threads, and its peak resident memory, so far. */
  usage(): { cpuMs: number; rssBytes: number } {
    const read = (file: string): string => readFileSync(`/proc/${this.#child.pid}/${file}`, 'utf8');
    // `stat` has the sum, but in ticks of 10 ms, so short work would often count as none.
    const nanoseconds = readdirSync(`/proc/${this.#child.pid}/task`).map((thread) =>
      parseInt(read(`task/${thread}/schedstat`)),
    );
    return {
      cpuMs: nanoseconds.reduce((sum, each) => sum + each, 0) / 1e6,
      rssBytes: Number(/VmHWM:\s*(\d+)/.exec(read('status'))?.[1]) * 1024,
    };
  }

  /** Its resident memory now. */
  residentBytes(): number {
    return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${this.#child.pid}/status`, 'utf8'))?.[1]) * 1024;
  }

  /** Waits for `work`, and fails if the process ends or hangs first. */
  async during<T>(work: Promise<T>): Promise<T> {
    const hung = deferred<string>();
    const timer = setTimeout(() => hung.resolve(`took over ${RUN_TIMEOUT_MS / 1_000} s`), RUN_TIMEOUT_MS);
    const failed = Promise.race([this.#ended.promise, hung.promise]).then((how) => {
      throw new Error(`${this.#name} ${how}. It said:\n${this.#output}`);
    });
    try {
      return await Promise.race([work, failed]);
    } finally {
      clearTimeout(timer);
    }
  }

  tell(type: Message['type']): void {
    this.#child.send({ type, figures: {} } satisfies Message);
  }

  /** The figures of its first message of this type. */
  async hear(type: Message['type']): Promise<Figures> {
    const first = firstValueFrom(this.messages.pipe(filter((message) => message.type === type)));
    return (await this.during(first)).figures;
  }

  /** Its usage, and then what it counted itself. In that order, because it collects garbage to weigh its heap. */
  async report(): Promise<Figures> {
    const usage = this.usage();
    this.tell('report');
    return { ...usage, ...(await this.hear('report')) };
  }

  /** A Node program is asked to exit, so that it can write its profile. */
  async stop(): Promise<void> {
    if (this.#child.connected) this.tell('done');
    else this.#child.kill('SIGKILL');
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), 30_000);
    await this.#ended.promise;
    clearTimeout(timer);
  }
}
