import {
  definitionOf,
  Manager,
  noMetrics,
  watchedKinds,
  type Controller,
  type LogFields,
  type Logger,
  type ManagerSettings,
  type Random,
} from '@kubeactor/core';
import type { MemoryCluster } from '../cluster/memory-cluster.ts';
import type { ProcessClock } from '../time/process-clock.ts';
import type { VirtualClock } from '../time/virtual-clock.ts';
import type { Journal } from './journal.ts';
import { Link, type LinkHost } from './link.ts';

/** No watch goes silently dead here, and renewing each one every minute would be most of a test's work. */
const WATCH_IDLE_TIMEOUT_MS = 86_400_000;

/** What outlives a process. */
export interface Surroundings extends LinkHost {
  readonly clock: VirtualClock;
  readonly cluster: MemoryCluster;
  readonly journal: Journal;
  readonly random: Random;
}

/** One life of the operator: the production manager, on views of the clock and the cluster that can be killed. */
export class OperatorProcess {
  readonly manager: Manager;
  readonly link: Link;
  /** By controller, for those that have a debounce. */
  readonly debounceMs = new Map<string, number>();
  readonly #clock: ProcessClock;

  constructor(
    surroundings: Surroundings,
    controllers: readonly Controller[],
    namespaces: ManagerSettings['namespaces'],
  ) {
    const { cluster, journal, random } = surroundings;
    for (const definition of controllers.map(definitionOf)) {
      for (const kind of watchedKinds(definition)) cluster.define(kind);
      if (definition.debounce) this.debounceMs.set(definition.name, definition.debounce.waitMs);
    }
    const clock = (this.#clock = surroundings.clock.forProcess());
    const isAlive = (): boolean => clock.state !== 'killed';
    const at =
      (level: keyof Logger) =>
      (message: string, fields: LogFields = {}): void => {
        if (isAlive()) journal.logs.push({ level, message, fields });
      };
    this.link = new Link(cluster, clock, surroundings);
    this.manager = new Manager({
      controllers,
      namespaces,
      cluster: this.link,
      watchIdleTimeoutMs: WATCH_IDLE_TIMEOUT_MS,
      runtime: {
        clock,
        random,
        metrics: noMetrics,
        logger: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') },
        observer: {
          actorCreated(actor, place) {
            if (place.key !== undefined && place.role !== 'informer') journal.follow(actor, place, isAlive);
          },
          passEnded(pass) {
            if (isAlive()) journal.passEnded(pass);
          },
        },
      },
    });
  }

  /** From now on, none of its timers fires and none of its requests is sent or answered. */
  kill(): void {
    this.#clock.kill();
    this.link.cut();
    // The stop can reach nothing. It only lets go of what the test owns, such as an Observable that was watched.
    void Promise.resolve().then(() => this.manager.stop());
  }
}
