import { cached, createSupervisor, jitteredBackoff, type Manager, type Supervisor } from 'kubeactor';
import { EndpointSlice, Service } from 'kubeactor/kinds';
import { map, merge, mergeMap, tap } from 'rxjs';
import { exposureOf, idOf, tcpPortsOf } from './exposure.ts';
import type { PoolStore } from './pool-folder.ts';
import { nameOf, poolNamed } from './pool.ts';
import { configOf, serverUrlsOf } from './traefik.ts';

const SERVICE_LABEL = 'kubernetes.io/service-name';
const SWEEP_PERIOD_MS = 300_000;

const Slices = cached(EndpointSlice, {
  labelSelector: SERVICE_LABEL,
  indexes: { service: ({ metadata }) => `${metadata.namespace}/${metadata.labels?.[SERVICE_LABEL]}` },
});

/** The pools that a Service has, or with a malformed annotation, may have. */
function poolNamesOf(service: Service | undefined): string[] {
  if (!service) return [];
  const { namespace, name } = service.metadata;
  const ports = exposureOf(service).ports ?? tcpPortsOf(service);
  return ports.map((port) => nameOf({ namespace, service: name, port: idOf(port) }));
}

/** Adds a supervisor with one syncer for each exposed Service port, which keeps that port's pool in step. */
export function addEndpointSyncer(
  manager: Pick<Manager, 'add' | 'client' | 'informer'>,
  store: PoolStore,
): void {
  const services = manager.informer(Service);
  const slices = manager.informer(Slices);

  function serviceOf(name: string): Service | undefined {
    const pool = poolNamed(name);
    return pool && services.get({ namespace: pool.namespace, name: pool.service });
  }

  /** What the pool's file should hold, or `undefined` if there should be none. */
  function wantedConfig(name: string, exists: boolean): string | undefined {
    const service = serviceOf(name);
    const ports = exposureOf(service).ports ?? (exists ? tcpPortsOf(service) : []);
    const port = ports.find((each) => idOf(each) === poolNamed(name)?.port);
    if (!service || !port) return undefined;
    const index = { name: 'service', value: `${service.metadata.namespace}/${service.metadata.name}` };
    return configOf(name, serverUrlsOf(service, port, slices.list({ index })));
  }

  const serviceChanges = services.changes.pipe(
    tap(({ type, object }) => {
      const { problem } = exposureOf(object);
      if (problem && type !== 'deleted') manager.client.event(object, { type: 'Warning', ...problem });
    }),
    // The pools that it had before get a sync too, which removes them if they are no longer wanted.
    mergeMap((change) => [change.object, change.type === 'updated' ? change.previous : undefined]),
  );
  const sliceChanges = slices.changes.pipe(
    mergeMap((change) => (change.type === 'updated' ? [change.object, change.previous] : [change.object])),
    map(({ metadata: { namespace, labels } }) =>
      services.get({ namespace, name: labels?.[SERVICE_LABEL] ?? '' }),
    ),
  );

  const supervisor: Supervisor = createSupervisor({
    name: 'endpoint-syncer',
    sources: [merge(serviceChanges, sliceChanges).pipe(mergeMap(poolNamesOf))],

    async sync(name) {
      const current = await store.read(name);
      const wanted = wantedConfig(name, current !== undefined);
      if (wanted !== undefined) {
        if (wanted !== current) await store.write(name, wanted);
        return;
      }
      await store.remove(name);
      // Removing the key drops its pending signal, and the port may have been exposed again meanwhile.
      if (wantedConfig(name, false) === undefined) supervisor.remove(name);
    },

    retry: { backoff: jitteredBackoff() },
    onFailure(name, error, { willRetry }) {
      const service = serviceOf(name);
      const cause = error instanceof Error ? error.message : String(error);
      const message = `Cannot sync the pool ${name}: ${cause} (${willRetry ? 'will retry' : 'will not retry'})`;
      if (service) manager.client.event(service, { type: 'Warning', reason: 'SyncFailed', message });
    },

    // The sweep only signals, so that each file has one writer. It also brings back a file that was deleted.
    periodic: {
      periodMs: SWEEP_PERIOD_MS,
      async run() {
        const stored = (await store.names()).filter(poolNamed);
        for (const name of [...stored, ...services.list().flatMap(poolNamesOf)]) supervisor.enqueue(name);
      },
    },
  });
  manager.add(supervisor);
}
