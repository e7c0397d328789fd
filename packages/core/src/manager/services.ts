import { Gateway } from '../client/gateway.ts';
import { Reader } from '../client/reader.ts';
import { Rewrites } from '../client/rewrites.ts';
import type { Services } from '../client/services.ts';
import { Writer } from '../client/writer.ts';
import { EventRecorder } from '../client/event-recorder.ts';
import { Caches } from '../cache/caches.ts';
import { StatusHandlers } from '../client/status/handlers.ts';
import type { ManagerSettings } from './settings.ts';

/** The field manager of `manager.client`, and the source of its Events. */
export const CLIENT_NAME = 'kubeactor';

/** Wires up what a manager's controllers share. `signal` ends the requests that no pass owns. */
export function servicesFor(settings: ManagerSettings, admit: () => void, signal: AbortSignal): Services {
  const { runtime, cluster, controllers, watchIdleTimeoutMs: idleTimeoutMs = 70_000 } = settings;
  const { minMs: minBackoffMs, maxMs: maxBackoffMs } = settings.watchBackoff ?? { minMs: 800, maxMs: 30_000 };
  const limit = settings.eventLimit ?? { burst: 25, periodMs: 300_000 };

  const namespaces = [...new Set(settings.namespaces)];
  const names = new Set([CLIENT_NAME, ...controllers.map(({ name }) => name)]);
  const fieldManagers = new Set<string>();
  const rewrites = new Rewrites();
  const caches = new Caches({
    runtime,
    cluster,
    namespaces,
    timings: { idleTimeoutMs, minBackoffMs, maxBackoffMs },
    isOurManager: (manager) =>
      names.has(manager) || fieldManagers.has(manager) || names.has(manager.split('/', 1)[0] ?? ''),
    onDeleted: (uid) => {
      rewrites.forget(uid);
      events.forget(uid);
    },
  });
  const reader = new Reader(cluster, namespaces, runtime.logger);
  const gateway = new Gateway(cluster, caches);
  const writer = new Writer(gateway, reader, rewrites);
  const statuses = new StatusHandlers({ runtime, reader, gateway, rewrites, signal });
  const events = new EventRecorder({ runtime, cluster, signal, admit, limit });
  return { runtime, cluster, caches, reader, writer, gateway, statuses, events, fieldManagers, admit };
}
