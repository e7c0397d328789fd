import { getHeapStatistics } from 'node:v8';

const OLD_SPACE_FLAG = /--max[-_]old[-_]space[-_]size=(\d+)/g;
/** Where V8 sizes the heap itself, it gives the young generation less than a tenth. */
const OLD_SHARE = 0.9;

/**
 * The MiB of heap that lasting objects can take. V8's own figure adds the young generation, in which nothing stays.
 * That is up to 192 MiB on Node 24, however small the flag makes the rest, and no API gives its size.
 */
export function heapLimitMib(): number {
  const whole = getHeapStatistics().heap_size_limit / 2 ** 20;
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  const stated = Number([...flags.matchAll(OLD_SPACE_FLAG)].at(-1)?.[1]);
  // A program can change NODE_OPTIONS for its children, after V8 has read it.
  return stated > 0 && stated < whole ? stated : Math.floor(whole * OLD_SHARE);
}
