import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { type FaultProxy, startProxy, type Upstream } from '@kubeactor/testing/control-plane/fault-proxy';
import type { HeapSample } from './verdict.ts';

export const LEASE_DURATION_MS = 8_000;

const FLAGS = [
  '--leader-elect',
  `--leader-elect-lease-duration=${LEASE_DURATION_MS}ms`,
  '--leader-elect-renew-deadline=6s',
  '--leader-elect-retry-period=1s',
  '--watch-idle-timeout=5s',
  '--shutdown-timeout=5s',
];

/** One process's life. Each has its own proxy, so every request is known to be that process's. */
export interface Life {
  readonly child: ChildProcess;
  readonly proxy: FaultProxy;
  readonly heap: HeapSample[];
}

/** An operator process that is started again whenever it ends, as a Pod's container would be. */
export class Replica {
  readonly lives: Life[] = [];
  readonly #running: Promise<void>;
  #isStopping = false;

  constructor(plane: Upstream, logFile: string) {
    this.#running = this.#keepAlive(plane, logFile);
  }

  get current(): Life | undefined {
    return this.lives.at(-1);
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    this.current?.child.kill('SIGKILL');
    await this.#running;
  }

  async #keepAlive(plane: Upstream, logFile: string): Promise<void> {
    const log = openSync(logFile, 'a');
    while (!this.#isStopping) {
      const proxy = await startProxy(plane);
      if (!this.#isStopping) {
        const child = fork(
          new URL('operator.ts', import.meta.url),
          ['--kubeconfig', proxy.kubeconfig, ...FLAGS],
          {
            execArgv: ['--expose-gc', '--import', import.meta.resolve('tsx')],
            stdio: ['ignore', log, log, 'ipc'],
          },
        );
        const heap: HeapSample[] = [];
        child.on('message', (bytes: number) => heap.push({ atMs: performance.now(), bytes }));
        this.lives.push({ child, proxy, heap });
        await once(child, 'exit');
      }
      await proxy.close();
    }
    closeSync(log);
  }
}
