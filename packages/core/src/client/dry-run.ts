import { closestName } from '../base/spelling.ts';
import type { Caller } from './caller.ts';
import type { WriteOptions } from './client.ts';

/** Whether a write's options ask for a dry run. A near miss is refused, since ignoring it would make a real write. */
export function asksForDryRun(method: string, options: WriteOptions | undefined): boolean {
  for (const name in options) {
    if (name !== 'dryRun' && /^dry/i.test(name) && closestName(name, ['dryRun']))
      throw new TypeError(`${method}: ${JSON.stringify(name)} is not an option. Did you mean dryRun?`);
  }
  const { dryRun = false } = options ?? {};
  if (typeof dryRun !== 'boolean') throw new TypeError(`${method}: dryRun must be true or false.`);
  return dryRun;
}

/** The same caller, but each of its writes is only tried out by the server. */
export function dryRunOf(caller: Caller): Caller {
  return {
    isDryRun: true,
    group: caller.group,
    key: caller.key,
    signal: caller.signal,
    writes: caller.writes,
    details: caller.details,
    assertCanWrite: () => {
      caller.assertCanWrite();
    },
  };
}
