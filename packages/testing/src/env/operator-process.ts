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
import { remoteOpenerOf, type RemoteWorld } from './remotes.ts';
import { Link, type LinkHost } from './link.ts';

/** No watch goes silently dead here, and renewing each one every minute would be most of a test's work. */
const WATCH_IDLE_TIMEOUT_MS = 86_400_000;

/** What outlives a process. */
export interface Surroundings extends LinkHost {
  readonly clock: VirtualClock;
  readonly cluster: MemoryCluster;
  readonly remotes: readonly RemoteWorld[];
  readonly journal: Journal;
  readonly random: Random;
}

/** One life of the operator: the production manager, on views of the clock and the cluster that can be killed. */
export class OperatorProcess {
  readonly manager: Manager;
  /** To its own cluster, and to each remote one. */
  readonly links: readonly Link[];
  /** By controller, for those that have a debounce. */
  readonly debounceMs = new Map<string, number>();
  readonly #clock: ProcessClock;

  constructor(
    surroundings: Surroundings,
    controllers: readonly Controller[],
    { namespaces, namespaceSelector }: Pick<ManagerSettings, 'namespaces' | 'namespaceSelector'>,
  ) {
    const { cluster, journal, random } = surroundings;
    const definitions = controllers.map(definitionOf);
    // A kind that one controller needs is installed, even if another can do without it.
    const kinds = definitions
      .flatMap(watchedKinds)
      .sort((a, b) => Number(a.optional ?? 0) - Number(b.optional ?? 0));
    for (const kind of kinds) cluster.define(kind);
    for (const definition of definitions) {
      if (definition.debounce) this.debounceMs.set(definition.name, definition.debounce.waitMs);
    }
    const clock = (this.#clock = surroundings.clock.forProcess());
    const isAlive = (): boolean => clock.state !== 'killed';
    const at =
      (level: keyof Logger) =>
      (message: string, fields: LogFields = {}): void => {
        if (isAlive()) journal.logs.push({ level, message, fields });
      };
    const link = new Link(cluster, clock, surroundings);
    const remoteLinks = new Map(
      surroundings.remotes.map((remote) => [remote, remote.link(clock, surroundings)]),
    );
    this.links = [link, ...remoteLinks.values()];
    this.manager = new Manager({
      controllers,
      namespaces,
      namespaceSelector,
      cluster: link,
      remoteOpener: remoteOpenerOf(remoteLinks),
      watchIdleTimeoutMs: WATCH_IDLE_TIMEOUT_MS,
      runtime: {
        clock,
        random,
        metrics: noMetrics,
        logger: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') },
        observer: {
          actorCreated(actor, place) {
            if (place.key !== undefined && place.role !== 'informer' && place.role !== 'remote')
              journal.follow(actor, place, isAlive);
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
    for (const link of this.links) link.cut();
    // The stop can reach nothing. It only lets go of what the test owns, such as an Observable that was watched.
    void Promise.resolve().then(() => this.manager.stop());
  }
}
