import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { slugOf, type LeaseSettings } from '@kubeactor/core';
import type { ManagerOptions } from './options.ts';

const slug = (text: string, maxLength: number): string => slugOf(text, maxLength) || 'kubeactor';

/** Undefined when the options ask for neither leader election nor sharding. */
export function leaseOf(options: ManagerOptions, ownNamespace: () => string): LeaseSettings | undefined {
  if (!options.leaderElect && !options.shard) return undefined;
  return {
    mode: options.shard ? 'shard' : 'leader',
    name: options.leaderElectResourceName ?? `${slug(options.controllers[0]?.name ?? '', 56)}-leader`,
    namespace: ownNamespace(),
    // A Pod's host name is its name. The rest tells its restarts apart, and two managers in one process.
    identity: `${slug(hostname(), 50)}-${randomBytes(6).toString('hex')}`,
    leaseDurationMs: options.leaderElectLeaseDurationMs,
    renewDeadlineMs: options.leaderElectRenewDeadlineMs,
    retryPeriodMs: options.leaderElectRetryPeriodMs,
  };
}
