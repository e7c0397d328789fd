import { messageOf } from '@kubeactor/core';
import type { Change } from '../cluster/store.ts';
import { viewOf } from '../env/cluster-view.ts';
import { envOf, start, type Step } from '../env/create-test-env.ts';
import type { Happening } from '../env/journal.ts';
import type { ClusterView } from '../env/test-env.ts';
import { advance, settle, UnsettledError } from '../env/pace.ts';
import { duration, isEventKind } from '../env/wording.ts';
import { World } from '../env/world.ts';
import { describeChange, differencesBetween, subjectOf } from './differences.ts';
import { endStateOf, type EndState } from './end-state.ts';
import { RunFaults, type Chooser } from './fault-plan.ts';
import type { SimulationOptions } from './options.ts';

/** Why a run failed. */
export interface Verdict {
  /** Ends the sentence "Simulation failed: ". */
  readonly headline: string;
  readonly details: readonly string[];
  readonly cause?: unknown;
}

/** How the run with no faults ended. */
interface Ending {
  readonly state: EndState;
  readonly settledAtMs: number;
}

export interface RunResult {
  readonly faults: RunFaults;
  readonly story: readonly Happening[];
  readonly verdict: Verdict | undefined;
  readonly ending: Ending | undefined;
}

const DEFAULT_HEAL_MS = 600_000;

/** The scenario, once, under the faults that a chooser picks. */
class Run {
  readonly #options: SimulationOptions;
  readonly #faults: RunFaults;
  readonly #world: World;
  readonly #generatedNames = new Map<string, string>();
  readonly #invariantChecks: Promise<void>[] = [];
  /** The first thing to go wrong, and how much of the story had happened by then. */
  #failure: { readonly verdict: Verdict; readonly storyLength: number } | undefined;
  #ending: Ending | undefined;

  constructor(options: SimulationOptions, seed: number, choose: Chooser) {
    this.#options = options;
    this.#faults = new RunFaults(choose);
    this.#world = new World(options, seed, this.#faults.fate);
    this.#world.onChange((change) => {
      if (!isEventKind(change.type)) this.#notice(change);
    });
  }

  async play(expected: Ending | undefined): Promise<RunResult> {
    const world = this.#world;
    try {
      await start(world);
      await this.#options.scenario(envOf(world, this.#step));
      await this.#heal(expected);
      if (!this.#failure) await this.#checkAtRest();
    } catch (cause) {
      const headline =
        cause instanceof UnsettledError ? 'the controllers do not settle' : 'the scenario threw';
      this.#fail({ headline, details: [messageOf(cause)], cause });
    }
    world.kill();
    await Promise.all(this.#invariantChecks);
    const story = world.journal.story.slice(0, this.#failure?.storyLength);
    return { faults: this.#faults, story, verdict: this.#failure?.verdict, ending: this.#ending };
  }

  /** With no fault in the way, the controllers see every state that the scenario goes through. */
  readonly #step: Step = async (what, change) => {
    const world = this.#world;
    const fault = this.#faults.fate({ at: 'step', what, isOperatorUp: world.process !== undefined });
    if (fault) world.struck(fault);
    const { lastChange } = world;
    const pending = change();
    world.journal.tell('test', what, world.lastChange === lastChange ? undefined : world.lastChange);
    const result = await pending;
    await advance(world, 0);
    return result;
  };

  #fail(verdict: Verdict, storyLength = this.#world.journal.story.length): void {
    if (storyLength < (this.#failure?.storyLength ?? Infinity)) this.#failure = { verdict, storyLength };
  }

  #notice(change: Change): void {
    const { before, after } = change;
    const { name, generateName } = after?.metadata ?? {};
    if (!before && name && generateName && name.startsWith(generateName.slice(0, name.length - 5))) {
      this.#generatedNames.set(name, `${generateName}*`);
    }
    const { invariant } = this.#options;
    if (!invariant || this.#failure) return;
    const entries = this.#world.cluster.objects();
    const remotes = new Map(this.#world.remotes.map((remote) => [remote, remote.cluster.objects()]));
    const remote = (name: string): ClusterView => {
      const found = this.#world.remote(name);
      return viewOf(found.cluster, () => remotes.get(found) ?? []);
    };

    const headline = `the invariant broke when ${subjectOf(change)} was ${after ? (before ? 'changed' : 'created') : 'deleted'}`;
    // The write under way enters the story only once it has been made.
    const storyLength = Promise.resolve().then(() => this.#world.journal.story.length);
    const check = async (): Promise<void> => {
      try {
        if ((await invariant({ ...viewOf(this.#world.cluster, () => entries), remote })) === false)
          this.#fail({ headline, details: [] }, await storyLength);
      } catch (cause) {
        this.#fail({ headline, details: [messageOf(cause)], cause }, await storyLength);
      }
    };
    this.#invariantChecks.push(check());
  }

  /** Every run ends at the same virtual time, so that what depends on the date can be compared. */
  async #heal(expected: Ending | undefined): Promise<void> {
    const world = this.#world;
    const { healMs = DEFAULT_HEAL_MS, normalize } = this.#options;
    world.rules.clear();
    for (const remote of world.remotes) remote.isDisconnected = false;
    if (world.state === 'stopped') await start(world);
    // Faults go on until the scenario's last step has been dealt with.
    await settle(world);
    this.#faults.heal();
    const settledAtMs = world.clock.monotonicMs();
    await advance(world, Math.max(0, (expected?.settledAtMs ?? settledAtMs) + healMs - settledAtMs));
    await settle(world);
    const masks = { generatedNames: this.#generatedNames, normalize };
    const state = new Map([
      ...endStateOf(world.cluster.objects(), masks),
      ...world.remotes.flatMap(({ name, cluster }) => [
        ...endStateOf(cluster.objects(), masks, ` on ${name}`),
      ]),
    ]);
    this.#ending = { state, settledAtMs };
    const details = expected ? differencesBetween(expected.state, state) : [];
    if (details.length > 0)
      this.#fail({ headline: 'the cluster does not end as it does with no faults', details });
  }

  async #checkAtRest(): Promise<void> {
    const world = this.#world;
    const details: string[] = [];
    world.journal.tell(
      'test',
      `one more pass of every key, ${duration(this.#options.healMs ?? DEFAULT_HEAL_MS)} later`,
    );
    world.onChange((change) => {
      if (!isEventKind(change.type)) details.push(...describeChange(change));
    });
    world.process?.manager.resync();
    await settle(world);
    if (details.length > 0) this.#fail({ headline: 'a pass writes although nothing has changed', details });
  }
}

export function runOnce(
  options: SimulationOptions,
  seed: number,
  choose: Chooser,
  expected?: Ending,
): Promise<RunResult> {
  return new Run(options, seed, choose).play(expected);
}
