import { defineController, defineResource, type Context, type ObjectOf } from 'kubeactor';
import type { TestEnv } from 'kubeactor/testing';
import { z } from 'zod';

export const Bucket = defineResource({
  group: 'example.com',
  version: 'v1',
  kind: 'Bucket',
  spec: z.object({}),
  status: z.object({ id: z.string() }),
});
export type Bucket = ObjectOf<typeof Bucket>;

/** A fake service. Like many a real one, it lets two buckets have one name. */
export class Cloud {
  #buckets: { id: string; name: string }[] = [];
  #made = 0;

  create(name: string): string {
    const id = `bucket-${++this.#made}`;
    this.#buckets.push({ id, name });
    return id;
  }

  find(name: string): string | undefined {
    return this.#buckets.find((bucket) => bucket.name === name)?.id;
  }

  /** A create with an idempotency key: the service itself looks, so two callers cannot both make one. */
  ensure(name: string): string {
    return this.find(name) ?? this.create(name);
  }

  remove(idOrName: string): void {
    this.#buckets = this.#buckets.filter(({ id, name }) => id !== idOrName && name !== idOrName);
  }

  reset(): void {
    this.#buckets = [];
    this.#made = 0;
  }

  snapshot(): Record<string, string> {
    return Object.fromEntries(this.#buckets.map(({ id, name }) => [id, name]));
  }
}

export type Step = (bucket: Bucket, ctx: Context<Bucket>) => Promise<void>;

export const buckets = (reconcile: Step, finalize?: Step) =>
  defineController(Bucket, { reconcile, ...(finalize && { finalize }) });

export const addBucket = (env: TestEnv) => env.apply(Bucket, { metadata: { name: 'logs' }, spec: {} });
