import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import type { Life } from './replica.ts';

const PROBE_PERIOD_MS = 1_000;

async function isReady({ probePort }: Life): Promise<boolean> {
  try {
    const signal = AbortSignal.timeout(PROBE_PERIOD_MS);
    return (await fetch(`http://127.0.0.1:${probePort}/readyz`, { signal })).ok;
  } catch {
    return false;
  }
}

/** Does a Service's job on loopback: it hands each new connection to the next replica that is ready. */
export async function startWebhookService(
  replicas: () => readonly Life[],
): Promise<{ readonly url: string; close(): void }> {
  let ready: Life[] = [];
  let connections = 0;
  const probing = setInterval(() => {
    const probed = replicas().map(async (life) => ((await isReady(life)) ? [life] : []));
    void Promise.all(probed).then((lives) => (ready = lives.flat()));
  }, PROBE_PERIOD_MS);

  const server = createServer({ noDelay: true }, (socket) => {
    const replica = ready[connections++ % ready.length];
    if (!replica) return void socket.destroy();
    const onward = connect({ host: '127.0.0.1', port: replica.webhookPort, noDelay: true });
    // Replicas are killed, so connections break. The API server is the one to report that.
    pipeline(socket, onward, socket, () => undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      clearInterval(probing);
      server.close();
    },
  };
}
