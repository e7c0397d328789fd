import {
  toError,
  type Controller,
  type FailedRequest,
  type LabelSelector,
  type Random,
  type Resource,
} from '@kubeactor/core';
import type { Manager } from '@kubeactor/node';
import { MemoryCluster } from '../cluster/memory-cluster.ts';
import type { PodScripts } from '../cluster/pod-scripts.ts';
import type { Change } from '../cluster/store.ts';
import { seededRandom } from '../time/seeded-random.ts';
import { VirtualClock } from '../time/virtual-clock.ts';
import { FailureRules } from './failure-rules.ts';
import type { Fate, Fault } from './fault.ts';
import { Journal } from './journal.ts';
import { OperatorProcess, type Surroundings } from './operator-process.ts';
import { RemoteWorld } from './remotes.ts';
import { describeFault } from './wording.ts';

export interface TestEnvOptions extends PodScripts {
  /** A function is called again at each restart, so that what it keeps in memory is lost as in a real one. */
  readonly controllers?: readonly Controller[] | (() => readonly Controller[]);
  /** Called with each new manager before it starts, as by `run`, say to `add` a supervisor. */
  readonly setup?: (manager: Manager) => unknown;
  /** Kinds to install, beyond the built-in ones and those that the controllers watch. An `optional` kind is missing unless it is here. */
  readonly resources?: readonly Resource[];
  /** The namespaces that the controllers watch. All, by default. */
  readonly namespaces?: readonly string[];
  /** In place of `namespaces`: those whose labels match. */
  readonly namespaceSelector?: LabelSelector;
  /** The names of further in-memory clusters, for `ctx.remote` and `env.remote`. */
  readonly remotes?: readonly string[];
}

/** A cluster, a clock, and an operator that can die and come back. */
export class World implements Surroundings {
  readonly clock = new VirtualClock();
  readonly cluster: MemoryCluster;
  readonly remotes: readonly RemoteWorld[];
  readonly journal = new Journal(this.clock);
  readonly rules = new FailureRules();
  readonly random: Random;
  readonly fate: Fate;
  /** Absent while the operator is down. */
  process: OperatorProcess | undefined;
  state: 'starting' | 'running' | 'stopping' | 'crashed' | 'stopped' = 'stopped';
  /** Why the operator ended by itself. */
  failure: Error | undefined;
  /** The status handler may be about to try that write again. */
  lastConflictAtMs = -Infinity;
  lastChange: Change | undefined;
  readonly #options: TestEnvOptions;
  #cancelRevival: (() => void) | undefined;

  constructor(options: TestEnvOptions, seed: number, fate?: Fate) {
    if (!options.controllers && !options.setup) {
      throw new TypeError('There is nothing to test: give controllers, or a setup function.');
    }
    this.#options = options;
    this.cluster = new MemoryCluster({ clock: this.clock, resources: options.resources, scripts: options });
    this.remotes = (options.remotes ?? []).map(
      (name) => new RemoteWorld(name, this.clock, options.resources, options),
    );
    this.onChange((change) => {
      this.lastChange = change;
    });
    this.random = seededRandom(seed);
    this.fate = (moment) => this.rules.faultAt(moment) ?? fate?.(moment);
  }

  remote(name: string): RemoteWorld {
    const remote = this.remotes.find((each) => each.name === name);
    if (remote) return remote;
    throw new TypeError(
      `This test has no remote cluster named ${JSON.stringify(name)}. List it in the remotes option.`,
    );
  }

  /** With no name, the operator's own. `undefined` for one that the controllers know by a Secret. */
  clusterNamed(name: string | undefined): MemoryCluster | undefined {
    return name === undefined ? this.cluster : this.remotes.find((each) => each.name === name)?.cluster;
  }

  /** Calls back inside each write that changes any of the clusters. */
  onChange(listener: (change: Change) => void): void {
    for (const { cluster } of [this, ...this.remotes]) cluster.onChange(listener);
  }

  wrote(request: FailedRequest, outcome: string): void {
    if (outcome.startsWith('409 Conflict')) this.lastConflictAtMs = this.clock.monotonicMs();
    this.journal.wrote(request, outcome, outcome === 'changed' ? this.lastChange : undefined);
  }

  struck(fault: Fault, what?: FailedRequest | string): void {
    this.journal.tell('fault', describeFault(fault, what));
    if (fault.kind !== 'crashBefore' && fault.kind !== 'crashAfter') return;
    this.kill();
    this.state = 'crashed';
    this.#cancelRevival = this.clock.after(fault.forMs, () => {
      this.journal.tell('operator', 'starts again');
      this.start();
    });
  }

  /** The state becomes `running` once the caches have synced, for which the clock must run. */
  start(): void {
    const { controllers = [], setup } = this.#options;
    const process = new OperatorProcess(
      this,
      typeof controllers === 'function' ? controllers() : controllers,
      this.#options,
    );
    this.process = process;
    this.state = 'starting';
    this.failure = undefined;
    const live = async (): Promise<void> => {
      await setup?.(Object.assign(process.manager, { inspectorUrl: undefined }));
      await process.manager.start();
      if (this.process === process && this.state === 'starting') this.state = 'running';
      await process.manager.done;
    };
    live().catch((error: unknown) => {
      if (this.process === process && this.state !== 'stopping') this.failure = toError(error);
    });
  }

  /** The state becomes `stopped` once the passes under way have ended, for which the clock must run. */
  stop(): void {
    const { process } = this;
    if (!process) {
      this.kill();
      return;
    }
    this.state = 'stopping';
    void process.manager.stop().then(() => {
      if (this.process === process) this.kill();
    });
  }

  kill(): void {
    this.#cancelRevival?.();
    this.process?.kill();
    this.process = undefined;
    this.state = 'stopped';
  }
}
