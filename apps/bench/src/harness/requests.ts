export interface RequestFilter {
  /** As in `pods` or `replicasets/status`. */
  readonly resource?: RegExp;
  readonly verb?: RegExp;
  readonly code?: RegExp;
}

export const WRITE = /^(POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)$/;

/** Requests as the API server counted them, in `apiserver_request_total`. Watches are left out. */
export class RequestCounts {
  /** By `resource verb code`. */
  readonly #counts: ReadonlyMap<string, number>;

  /** Keeps only the given resources, since the server also makes requests of itself. */
  static parse(metrics: string, resources: readonly string[]): RequestCounts {
    const counts = new Map<string, number>();
    for (const [, labels = '', value] of metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
      const label = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`).exec(labels)?.[1] ?? '';
      if (!resources.includes(label('resource')) || label('verb') === 'WATCH') continue;
      const resource = [label('resource'), label('subresource')].filter(Boolean).join('/');
      const key = `${resource} ${label('verb')} ${label('code')}`;
      counts.set(key, (counts.get(key) ?? 0) + Number(value));
    }
    return new RequestCounts(counts);
  }

  private constructor(counts: ReadonlyMap<string, number>) {
    this.#counts = counts;
  }

  since(earlier: RequestCounts): RequestCounts {
    return new RequestCounts(
      new Map(Array.from(this.#counts, ([key, count]) => [key, count - (earlier.#counts.get(key) ?? 0)])),
    );
  }

  count(filter: RequestFilter = {}): number {
    let total = 0;
    for (const [key, count] of this.#counts) {
      const parts = key.split(' ');
      const patterns = [filter.resource, filter.verb, filter.code];
      if (patterns.every((pattern, part) => pattern?.test(parts[part] ?? '') !== false)) total += count;
    }
    return total;
  }
}
