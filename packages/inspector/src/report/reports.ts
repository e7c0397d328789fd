import {
  ensure,
  truncate,
  type Clock,
  type KeySnapshot,
  type Manager,
  type ManagerSnapshot,
} from '@kubeactor/core';
import type { Health, KeyDetail, KeyPage, KeyRow, Overview, SystemView } from '../api.ts';
import type { LiveActors, Root } from '../stream/live-actors.ts';
import { keyViews, viewOf } from './actor-view.ts';
import { ASLEEP, censusOf, withLastError, type CensusEntry, type Groups } from './census.ts';
import { byHealth, healthOf, HEALTHS } from './health.ts';
import { History, MAX_ERROR_BYTES } from './history.ts';
import { rationed } from './rationed.ts';

export type Inspected = Pick<Manager, 'snapshot' | 'keySnapshot' | 'queuedKeys'>;

export interface KeyQuery {
  readonly controller: string | undefined;
  readonly search: string | undefined;
  readonly health: Health | undefined;
  readonly offset: number;
  readonly limit: number;
}

/** Every key that is known, at one moment, by controller. */
interface Census {
  readonly snapshot: ManagerSnapshot;
  readonly keys: ReadonlyMap<string, Groups>;
}

const TROUBLED = ['failing', 'looping', 'slow'] as const;
const TROUBLED_SHOWN = 6;

/** The dashboard's answers. Apart from the history of passes, nothing is worked out until someone asks. */
export class Reports {
  readonly snapshot = rationed(() => this.#manager.snapshot());
  readonly #census = rationed(() => this.#takeCensus());
  readonly #histories = new Map<string, History>();
  readonly #manager: Inspected;
  readonly #actors: LiveActors;
  readonly #clock: Clock;

  constructor(manager: Inspected, actors: LiveActors, clock: Clock) {
    this.#manager = manager;
    this.#actors = actors;
    this.#clock = clock;
    actors.listeners.add({ ended: (root) => this.#noteStatechart(root) });
  }

  historyOf(controller: string): History {
    return ensure(this.#histories, controller, () => new History());
  }

  overview(): Overview {
    const census = this.#census();
    const { controllers, watches, leadership } = census.snapshot;
    return {
      controllers: Object.entries(controllers).map(([name, { state, workers, busy, queued }]) => ({
        ...{ name, state, workers, busy, queued },
        counts: byHealth((health) => census.keys.get(name)?.[health].length ?? 0),
        activity: this.historyOf(name).activity.read(this.#clock.wallMs()),
      })),
      watches,
      leadership,
      troubled: this.#rows(census.keys, TROUBLED, 0, TROUBLED_SHOWN),
    };
  }

  keys({ controller, search = '', health, offset, limit }: KeyQuery): KeyPage {
    const { keys: all } = this.#census();
    const needle = search.trim().toLowerCase();
    const matches = ({ key, snapshot }: CensusEntry): boolean =>
      [key, snapshot.lastError].some((text) => text?.toLowerCase().includes(needle));
    const keys = new Map<string, Groups>();
    for (const [name, groups] of all) {
      if (controller !== undefined && name !== controller) continue;
      keys.set(name, needle ? byHealth((one) => groups[one].filter(matches)) : groups);
    }
    const counts = byHealth((one) => [...keys.values()].reduce((sum, groups) => sum + groups[one].length, 0));
    const healths: readonly Health[] = health ? [health] : HEALTHS;
    const total = healths.reduce((sum, one) => sum + counts[one], 0);
    // Keys come and go under a viewer who is on the last page.
    const start = offset < total ? offset : Math.max(0, Math.ceil(total / limit) - 1) * limit;
    return {
      controllers: [...all.keys()],
      counts,
      total,
      offset: start,
      rows: this.#rows(keys, healths, start, limit),
    };
  }

  key(controller: string, key: string): KeyDetail {
    const history = this.#histories.get(controller)?.keys.get(key);
    const live = this.#manager.keySnapshot(controller, key);
    const leftNoTrace = !history && live?.state === ASLEEP.state && !live.nextWakeAt;
    if (!live || leftNoTrace) return { row: undefined, passes: [], actors: [] };
    const snapshot = withLastError(live, key, this.historyOf(controller));
    const passes = history?.passes.toReversed() ?? [];
    const roots = this.#actors.where((place) => place.controller === controller && place.key === key);
    return {
      row: this.#row(controller, key, snapshot, healthOf(snapshot, this.#clock.wallMs())),
      passes,
      actors: keyViews(roots, history?.statechart, snapshot.steps ?? passes[0]?.steps ?? []),
    };
  }

  system(): SystemView {
    const coordinators = this.#actors.where(({ role }) => role === 'election' || role === 'shard');
    const supervisors = this.#actors.where(({ role }) => role === 'supervisor');
    const titleOf = ({ role, controller }: Root['place']): string =>
      controller === undefined
        ? role === 'shard'
          ? 'Shard coordinator'
          : 'Leader election'
        : `Supervisor of ${controller}`;
    return {
      leadership: this.snapshot().leadership,
      actors: [...coordinators, ...supervisors].flatMap(
        ({ actor, place }) => viewOf(actor, titleOf(place)) ?? [],
      ),
    };
  }

  #takeCensus(): Census {
    const snapshot = this.#manager.snapshot();
    const nowMs = this.#clock.wallMs();
    const keys = Object.entries(snapshot.controllers).map(
      ([name, supervisor]) =>
        [name, censusOf(supervisor, this.#manager.queuedKeys(name), this.historyOf(name), nowMs)] as const,
    );
    return { snapshot, keys: new Map(keys) };
  }

  #rows(keys: Census['keys'], healths: readonly Health[], offset: number, limit: number): KeyRow[] {
    const rows: KeyRow[] = [];
    let toSkip = offset;
    for (const health of healths) {
      for (const [controller, groups] of keys) {
        for (const { key, snapshot } of groups[health].slice(toSkip, toSkip + limit - rows.length)) {
          rows.push(this.#row(controller, key, snapshot, health));
        }
        toSkip = Math.max(0, toSkip - groups[health].length);
      }
    }
    return rows;
  }

  #row(controller: string, key: string, snapshot: KeySnapshot, health: Health): KeyRow {
    const last = this.#histories.get(controller)?.keys.get(key)?.passes.at(-1);
    return {
      ...{ cause: last?.cause, ...snapshot, controller, key, health },
      lastError: snapshot.lastError && truncate(snapshot.lastError, MAX_ERROR_BYTES),
      lastPass: last && { startedAtMs: last.startedAtMs, durationMs: last.durationMs },
    };
  }

  /** A user's statechart lives for one pass, which is mostly too short to be seen. */
  #noteStatechart({ actor, place: { role, controller, key } }: Root): void {
    if (role !== 'statechart' || controller === undefined || key === undefined) return;
    this.historyOf(controller).of(key).statechart = viewOf(actor);
  }
}
