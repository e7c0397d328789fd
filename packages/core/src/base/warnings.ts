import { BoundedMap } from './bounded-map.ts';
import type { LogFields, Logger } from './logger.ts';

const MAX_REMEMBERED = 10_000;

/** Logs a warning unless the same text has been logged, so that a mistake made in every pass is told once. */
export type WarnOnce = (message: string, fields?: LogFields) => void;

export function warnOnceWith(logger: Logger): WarnOnce {
  const logged = new BoundedMap<string, true>(MAX_REMEMBERED);
  return (message, fields) => {
    if (logged.has(message)) return;
    logged.set(message, true);
    logger.warn(message, fields);
  };
}
