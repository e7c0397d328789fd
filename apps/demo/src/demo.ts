import canaries from '@kubeactor/canary-operator';
import websites from '@kubeactor/website-operator';
import { createManager } from 'kubeactor';
import type { Flags } from './flags.ts';
import { deleteObjects, install } from './install.ts';
import { logger, narrate, say } from './output.ts';
import { play } from './scenario.ts';
import { openVenue, type Defer } from './venue.ts';

function explainBusyPort(port: number, error: unknown): never {
  const { code } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
  if (code !== 'EADDRINUSE') throw error;
  throw new Error(
    `The dashboard's port, ${port}, is in use. Choose another: npm start -- --port ${port + 1}`,
  );
}

/** Runs until the signal aborts. */
export async function demo(flags: Flags, signal: AbortSignal, defer: Defer): Promise<void> {
  const venue = await openVenue(flags, defer);
  const { cluster, namespace, isBorrowed } = venue;
  signal.throwIfAborted();

  // It plays the user and the rest of Kubernetes, so that the dashboard shows the operators alone.
  const world = createManager({ cluster, logger, controllers: venue.standIns });
  defer(() => world.stop());
  await world.start();
  await install(world.client, venue, signal, isBorrowed ? defer : () => undefined);

  const operators = createManager({
    cluster,
    logger,
    controllers: [...websites, ...canaries],
    namespaces: isBorrowed ? [namespace] : undefined,
    inspectorBindAddress: `127.0.0.1:${flags.port}`,
  });
  narrate(operators);
  defer(() => operators.stop());
  signal.throwIfAborted();
  await operators.start().catch((error: unknown) => explainBusyPort(flags.port, error));
  if (isBorrowed) defer(() => deleteObjects(world.client, namespace));

  say(`Dashboard:  ${operators.inspectorUrl}\nCtrl-C stops the demo and cleans up.\n`);
  await play({ client: world.client, namespace, signal });
}
