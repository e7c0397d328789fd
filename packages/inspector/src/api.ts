// What the dashboard's server answers. Only `/api/snapshot` is public: the rest changes with the page.
import type { KeySnapshot, LeadershipSnapshot, PassRecord, WatchSnapshot } from '@kubeactor/core';
import type { Chart } from './chart/chart.ts';

export type { Arrow, Chart, ChartState } from './chart/chart.ts';
export type { KeySnapshot, LeadershipSnapshot, PassRecord, WatchSnapshot };

/** A key's state in one word. `slow` is a pass that has run for long; `waiting`, a wake-up ahead. */
export type Health = 'failing' | 'looping' | 'slow' | 'syncing' | 'queued' | 'waiting' | 'idle';

export type HealthCounts = Readonly<Record<Health, number>>;

/** Passes in equal spans of time, oldest first. The last span is still filling. */
export interface Activity {
  readonly spanMs: number;
  readonly passes: readonly number[];
  readonly errors: readonly number[];
}

export interface KeyRow extends KeySnapshot {
  readonly controller: string;
  readonly key: string;
  readonly health: Health;
  readonly lastPass: Pick<PassRecord, 'startedAtMs' | 'durationMs'> | undefined;
}

export interface ControllerSummary {
  readonly name: string;
  readonly state: string;
  readonly workers: number;
  readonly busy: number;
  readonly queued: number;
  readonly counts: HealthCounts;
  readonly activity: Activity;
}

/** A machine, and where one actor stands in it. */
export interface ActorView {
  readonly title: string;
  readonly chart: Chart;
  /** Paths. With no living actor, those of the states where the last one ended. */
  readonly active: readonly string[];
  /** The states that the last pass went through. */
  readonly visited: readonly string[];
  readonly isAlive: boolean;
}

export interface Overview {
  readonly controllers: readonly ControllerSummary[];
  readonly watches: readonly WatchSnapshot[];
  readonly leadership: LeadershipSnapshot | undefined;
  /** The first few of the failing, looping and slow keys. */
  readonly troubled: readonly KeyRow[];
}

export interface KeyPage {
  readonly controllers: readonly string[];
  /** Of the keys that match the controller and the search, whatever their health. */
  readonly counts: HealthCounts;
  readonly total: number;
  readonly offset: number;
  readonly rows: readonly KeyRow[];
}

export interface KeyDetail {
  /** Undefined for a key that is not known here. */
  readonly row: KeyRow | undefined;
  /** Newest first. */
  readonly passes: readonly PassRecord[];
  readonly actors: readonly ActorView[];
}

/** The actors that belong to no key: the coordinator, and each supervisor. */
export interface SystemView {
  readonly leadership: LeadershipSnapshot | undefined;
  readonly actors: readonly ActorView[];
}

export interface StatelySettings {
  readonly viewerUrl: string;
}

/** Countdowns go by the manager's clock, which the browser's may disagree with. */
export type Timed<T> = T & { readonly nowMs: number };
