import { getHeapStatistics } from 'node:v8';
import type { CacheSize, Cancel, Runtime } from '@kubeactor/core';
import { heapLimitMib } from '../heap-limit.ts';

const PERIOD_MS = 1_000;
const REPEAT_AFTER_MS = 600_000;
/** A relist holds the old and the new version of each object that has changed, so the caches need room to grow. */
const CACHES_SHARE = 0.5;
const KINDS_NAMED = 3;

const mebibytes = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MiB`;

/** What to log if the caches take too much of the heap. */
export function memoryWarningOf(sizes: readonly CacheSize[], limitBytes: number): string | undefined {
  const total = sizes.reduce((sum, { bytes }) => sum + bytes, 0);
  if (total < CACHES_SHARE * limitBytes) return undefined;
  const largest = sizes
    .toSorted((a, b) => b.bytes - a.bytes)
    .slice(0, KINDS_NAMED)
    .map(({ kind, objects, bytes }) => `${kind} (${objects} objects, ${mebibytes(bytes)})`);
  return (
    `The caches take about ${mebibytes(total)} of a heap of ${mebibytes(limitBytes)}, which may run out. The largest: ${largest.join(', ')}. ` +
    'Cache less with cached(Kind, { labelSelector, fieldSelector, metadataOnly, transform }) or --namespace, or raise --max-old-space-size and the memory limit.'
  );
}

/** Warns, also in the middle of a list, before the caches fill the heap. They are measured only once that is half full. */
export function warnOfMemory({ clock, logger }: Runtime, sizes: () => readonly CacheSize[]): Cancel {
  const room = heapLimitMib() * 2 ** 20;
  let cancel: Cancel;
  const check = (): void => {
    const used = getHeapStatistics().used_heap_size;
    const warning = used >= CACHES_SHARE * room ? memoryWarningOf(sizes(), room) : undefined;
    if (warning) logger.warn(warning);
    cancel = clock.after(warning ? REPEAT_AFTER_MS : PERIOD_MS, check, { background: true });
  };
  cancel = clock.after(PERIOD_MS, check, { background: true });
  return () => cancel();
}
