import { setTimeout as sleep } from 'node:timers/promises';
import { Canary } from '@kubeactor/canary-operator/canary';
import { Website } from '@kubeactor/website-operator/website';
import type { Client } from 'kubeactor';
import { ConfigMap, Deployment, Service } from 'kubeactor/kinds';
import { tell } from './output.ts';
import { until } from './until.ts';

interface Scene {
  readonly client: Client;
  readonly namespace: string;
  readonly signal: AbortSignal;
}

const BEAT_MS = 8_000;
/** No registry has the tag `broken`, and the stand-ins do not start it either. */
const RELEASES = ['nginx:1.28', 'nginx:broken', 'nginx:1.29'];

const pause = ({ signal }: Scene): Promise<void> => sleep(BEAT_MS, undefined, { signal });

function applyWebsite({ client, namespace }: Scene, name: string, replicas: number): Promise<Website> {
  const spec = { host: `${name}.${namespace}.example.com`, content: `<h1>${name}</h1>`, replicas };
  return client.apply(Website, { metadata: { namespace, name }, spec });
}

async function scaleWebsites(scene: Scene): Promise<never> {
  await applyWebsite(scene, 'blog', 1);
  for (let round = 0; ; round++) {
    const replicas = 2 + (round % 2);
    tell('demo', `Asking for ${replicas} replicas of Website shop`);
    await applyWebsite(scene, 'shop', replicas);
    await pause(scene);
    await pause(scene);
  }
}

/** So that there is a failing key to look at, whenever the dashboard is opened. */
async function keepFailing(scene: Scene): Promise<never> {
  const { client, namespace } = scene;
  const metadata = { namespace, name: 'archive' };
  tell('demo', "Creating Website archive, with somebody else's ConfigMap in its way for good");
  await client.apply(ConfigMap, { metadata });
  for (;;) {
    await applyWebsite(scene, metadata.name, 1);
    await pause(scene);
  }
}

async function failAndRecover(scene: Scene): Promise<never> {
  const { client, namespace, signal } = scene;
  const ref = { namespace, name: 'wiki' };
  for (;;) {
    tell('demo', "Creating Website wiki, with somebody else's ConfigMap in its way");
    await client.apply(ConfigMap, { metadata: ref });
    await applyWebsite(scene, ref.name, 1);
    await pause(scene);

    tell('demo', 'Deleting that ConfigMap, so that the next retry succeeds');
    await client.delete(ConfigMap, ref);
    await pause(scene);
    await pause(scene);

    tell('demo', 'Deleting Website wiki');
    await client.delete(Website, ref);
    await until(signal, async () => !(await client.get(ConfigMap, ref)));
  }
}

async function releaseCanaries(scene: Scene): Promise<never> {
  const { client, namespace, signal } = scene;
  const name = 'checkout';
  const metadata = { namespace, name };
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image: 'nginx:1.27' }] } };
  await client.apply(Deployment, { metadata, spec: { selector: { matchLabels: labels }, template } });
  await client.apply(Service, { metadata, spec: { selector: labels, ports: [{ port: 80 }] } });
  for (;;) {
    for (const image of RELEASES) {
      tell('demo', `Releasing ${image} with Canary ${name}`);
      const spec = { deployment: name, service: name, image, graceSeconds: 3, readySeconds: 15 };
      await client.apply(Canary, { metadata, spec });
      await until(signal, async () => {
        const canary = await client.get(Canary, metadata);
        return (
          !canary ||
          (canary.status?.phase === 'Finished' && canary.status.release?.image === canary.spec.image)
        );
      });
      await pause(scene);
    }
  }
}

/**
 * Keeps the operators busy until the signal aborts. A viewer with kubectl may get in a plot's way, and that plot
 * then starts again.
 */
export async function play(scene: Scene): Promise<void> {
  const keepUp = async (plot: (scene: Scene) => Promise<never>): Promise<void> => {
    while (!scene.signal.aborted) {
      await plot(scene).catch(async (error: Error) => {
        if (scene.signal.aborted) return;
        tell('demo', `Starting over: ${error.message}`);
        await pause(scene).catch(() => undefined);
      });
    }
  };
  await Promise.all([scaleWebsites, keepFailing, failAndRecover, releaseCanaries].map(keepUp));
}
