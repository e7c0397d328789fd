import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { slugOf, type LeaseSettings } from '@kubeactor/core';
import type { ManagerOptions } from './options.ts';

const slug = (text: string, maxLength: number): string => slugOf(text, maxLength) || 'kubeactor';

/** `ownNamespace` is called only if it is needed, since it reads the kubeconfig. */
export function leaseOf(
  options: ManagerOptions,
  ownNamespace: () => string | undefined,
): LeaseSettings | undefined {
  if (!options.leaderElect && !options.shard) return undefined;
  return {
    mode: options.shard ? 'shard' : 'leader',
    name: options.leaderElectResourceName ?? `${slug(options.controllers[0]?.name ?? '', 56)}-leader`,
    namespace: options.leaderElectResourceNamespace ?? (ownNamespace() || 'default'),
    // A Pod's host name is its name. The rest tells its restarts apart, and two managers in one process.
    identity: `${slug(hostname(), 50)}-${randomBytes(6).toString('hex')}`,
    leaseDurationMs: options.leaderElectLeaseDurationMs,
    renewDeadlineMs: options.leaderElectRenewDeadlineMs,
    retryPeriodMs: options.leaderElectRetryPeriodMs,
  };
}
