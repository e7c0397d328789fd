import { listPages } from '../api/listing.ts';
import type { KubeObject } from '../api/object.ts';
import { sleep } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import type { Cache } from '../cache/cache.ts';
import type { Connection } from '../client/connection.ts';

const RETRY_MS = 30_000;

/**
 * Hands over the metadata of each object that the cache's selectors leave out. One that left them while no
 * replica was watching shows only in such a list. It tries again until it succeeds, or the signal aborts.
 */
export async function searchOutsideSelectors(
  { cluster, runtime }: Connection,
  controller: string,
  cache: Cache,
  signal: AbortSignal,
  onObject: (object: KubeObject) => void,
): Promise<void> {
  const check = (object: KubeObject): void => {
    if (!cache.get(object.metadata)) onObject(object);
  };
  while (!signal.aborted) {
    try {
      for (const { scope } of cache.reflectors.filter(
        (each) => each.hasListed && !each.isMissing && !each.isForbidden,
      )) {
        const request = { type: cache.kind, namespace: scope.namespace, metadataOnly: true, signal };
        await listPages(cluster, request, check, () => undefined);
      }
      return;
    } catch (error) {
      if (signal.aborted) return;
      runtime.logger.warn('Cannot look for objects that left the selector, and will try again', {
        controller,
        error: messageOf(error),
      });
      await sleep(runtime.clock, RETRY_MS, signal).catch(() => undefined);
    }
  }
}
