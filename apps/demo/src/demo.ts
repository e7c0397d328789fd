import canaries from '@kubeactor/canary-operator';
import websites from '@kubeactor/website-operator';
import { createManager } from 'kubeactor';
import type { Flags } from './flags.ts';
import { deleteObjects, install, type Defer } from './install.ts';
import { openStage } from './open-stage.ts';
import { logger, narrate, say } from './output.ts';
import { play } from './scenario.ts';

function explainBusyPort(port: number, error: unknown): never {
  const { code } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
  if (code !== 'EADDRINUSE') throw error;
  throw new Error(
    `The dashboard's port, ${port}, is in use. Choose another: npm start -- --port ${port + 1}`,
  );
}

/** Runs until the signal aborts. */
export async function demo(flags: Flags, signal: AbortSignal, defer: Defer): Promise<void> {
  const stage = await openStage(flags);
  defer(() => stage.close());
  const { cluster, namespace, isThrowaway } = stage;
  signal.throwIfAborted();

  // The demo's own writes go through a second manager, so that the dashboard shows only the operators' work.
  const user = createManager({ cluster, logger, controllers: [] });
  defer(() => user.stop());
  await user.start();
  await install(user.client, stage, signal, isThrowaway ? () => undefined : defer);

  const operators = createManager({
    cluster,
    logger,
    controllers: [...websites, ...canaries],
    namespaces: isThrowaway ? undefined : [namespace],
    inspectorBindAddress: `127.0.0.1:${flags.port}`,
  });
  narrate(operators);
  defer(() => operators.stop());
  signal.throwIfAborted();
  await operators.start().catch((error: unknown) => explainBusyPort(flags.port, error));
  if (!isThrowaway) defer(() => deleteObjects(user.client, namespace));

  say(`Dashboard:  ${operators.inspectorUrl}\nCtrl-C stops the demo and cleans up.\n`);
  await play({ client: user.client, namespace, signal });
}
