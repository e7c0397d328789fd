// What a careful user of @kubernetes/client-node writes around its informers.
import { KubeConfig, makeInformer, type KubernetesObject, type ListPromise } from '@kubernetes/client-node';
import { WORKERS } from '../protocol.ts';
import { countPassOver, settings } from './channel.ts';

export const kubeConfig = new KubeConfig();
kubeConfig.loadFromFile(settings.kubeconfig);

/** An informer that starts again after an error, as client-node's documentation advises. */
export function informerOf<T extends KubernetesObject>(path: string, list: ListPromise<T>) {
  const informer = makeInformer(kubeConfig, path, list);
  informer.on('error', (error) => {
    console.error(error);
    setTimeout(() => void informer.start(), 1_000);
  });
  return informer;
}

/** Holds each name once, never runs one twice at a time, and retries with a backoff. */
export class Queue {
  readonly #reconcile: (name: string) => Promise<void>;
  readonly #wanted = new Set<string>();
  readonly #active = new Set<string>();
  readonly #failures = new Map<string, number>();
  /** Taken from `#next` on, since `shift` is slow on a long array. */
  #order: string[] = [];
  #next = 0;
  #workers = 0;

  constructor(reconcile: (name: string) => Promise<void>) {
    this.#reconcile = reconcile;
  }

  add(name: string | undefined): void {
    if (name === undefined || this.#wanted.has(name)) return;
    this.#wanted.add(name);
    if (!this.#active.has(name)) this.#order.push(name);
    this.#dispatch();
  }

  start(): void {
    this.#workers = WORKERS;
    this.#dispatch();
  }

  #dispatch(): void {
    while (this.#active.size < this.#workers) {
      const name = this.#order[this.#next++];
      if (name === undefined) {
        [this.#order, this.#next] = [[], 0];
        return;
      }
      void this.#run(name);
    }
  }

  async #run(name: string): Promise<void> {
    this.#wanted.delete(name);
    this.#active.add(name);
    countPassOver(name);
    try {
      await this.#reconcile(name);
      this.#failures.delete(name);
    } catch (error) {
      console.error(error);
      const failures = this.#failures.get(name) ?? 0;
      this.#failures.set(name, failures + 1);
      setTimeout(() => this.add(name), 5 * 2 ** Math.min(failures, 17));
    }
    this.#active.delete(name);
    if (this.#wanted.has(name)) this.#order.push(name);
    this.#dispatch();
  }
}
