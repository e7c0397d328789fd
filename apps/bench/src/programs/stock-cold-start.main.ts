import { CoreV1Api } from '@kubernetes/client-node';
import { settings } from './channel.ts';
import { informerOf, kubeConfig, Queue } from './stock.ts';

const { namespace } = settings;
const core = kubeConfig.makeApiClient(CoreV1Api);
const configMaps = informerOf(`/api/v1/namespaces/${namespace}/configmaps`, () =>
  core.listNamespacedConfigMap({ namespace }),
);
const queue = new Queue(async (name) => {
  if (!configMaps.get(name, namespace)) throw new Error(`${name} is not in the cache.`);
});

configMaps.on('change', ({ metadata }) => queue.add(metadata?.name));
await configMaps.start();
queue.start();
