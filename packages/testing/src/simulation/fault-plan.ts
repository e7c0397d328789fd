import type { Random } from '@kubeactor/core';
import type { Fate, Fault, FaultKind, Moment } from '../env/fault.ts';
import { describeRequest, isEventKind } from '../env/wording.ts';
import { pick, seededRandom } from '../time/seeded-random.ts';

/** A moment, named so that another run of the scenario can find it again. */
interface Opening {
  /** The scenario's last step, what is happening, and how often it has since then: `3 write create Pod default/a #2`. */
  readonly id: string;
  readonly at: Moment['at'];
  readonly kinds: readonly FaultKind[];
}

/** Decides the fault at one opening. */
export type Chooser = (opening: Opening) => Fault | undefined;

const MAX_FAULTS_A_RUN = 10;
/** Enough failed lists in a row would end the start, as they should. */
const MAX_READ_FAULTS_A_RUN = 2;
const DURATIONS_MS = [2, 30, 500, 3_000];
const WRITE_FAULTS = [
  'crashAfter',
  'crashBefore',
  'serverError',
  'lostAnswer',
  'slowRequest',
  'slowAnswer',
] as const;

/** The faults that have found the most bugs come first, so that even a long scenario meets them everywhere. */
export const FAULT_KINDS: readonly FaultKind[] = [
  'crashAfter',
  'missedStates',
  'slowRequest',
  'crashBefore',
  'lostAnswer',
  'watchLag',
  'serverError',
  'conflict',
  'slowAnswer',
  'relist',
];

function kindsAt(moment: Moment): readonly FaultKind[] {
  if (moment.at === 'step') return moment.isOperatorUp ? ['crashBefore'] : [];
  if (moment.at === 'event') return ['watchLag', 'missedStates', 'relist'];
  if (isEventKind(moment.request.type)) return [];
  if (moment.at === 'read') return ['serverError'];
  return moment.isConditional ? [...WRITE_FAULTS, 'conflict'] : WRITE_FAULTS;
}

/** The faults of one run: it puts each opening to a chooser until it is healed, and keeps what was chosen. */
export class RunFaults {
  readonly openings: Opening[] = [];
  readonly chosen = new Map<string, Fault>();
  readonly #timesSeen = new Map<string, number>();
  #choose: Chooser | undefined;
  #steps = 0;

  constructor(choose: Chooser) {
    this.#choose = choose;
  }

  readonly fate: Fate = (moment) => {
    if (moment.at === 'step') this.#steps++;
    const kinds = kindsAt(moment);
    if (!this.#choose || kinds.length === 0) return undefined;

    const label = `${this.#steps} ${moment.at} ${'what' in moment ? moment.what : describeRequest(moment.request)}`;
    const times = (this.#timesSeen.get(label) ?? 0) + 1;
    this.#timesSeen.set(label, times);
    const opening = { id: `${label} #${times}`, at: moment.at, kinds };
    this.openings.push(opening);
    const fault = this.#choose(opening);
    if (!fault || !kinds.includes(fault.kind)) return undefined;
    this.chosen.set(opening.id, fault);
    return fault;
  };

  heal(): void {
    this.#choose = undefined;
  }
}

/** The same opening at its first time, which is where a retry moves once the fault before it is gone. */
export const firstTimeOf = (id: string): string => id.replace(/#\d+$/, '#1');

function faultOf(random: Random, kind: FaultKind): Fault {
  return { kind, forMs: pick(random, DURATIONS_MS), code: pick(random, [500, 503]) };
}

/**
 * Gives each seed its chooser. Seeds in a row go through every fault at every opening of the run with no
 * faults, one each, and most add a few more at random.
 */
export function seededChoosers(openings: readonly Opening[]): (seed: number) => Chooser {
  const targets = FAULT_KINDS.flatMap((kind) =>
    openings.filter(({ kinds }) => kinds.includes(kind)).map(({ id }) => ({ id, kind })),
  );
  return (seed) => {
    const random = seededRandom(seed);
    const target = targets.at((seed - 1) % targets.length);
    const odds = pick(random, [0, 1, 3, 6]) / Math.max(12, openings.length);
    let budget = MAX_FAULTS_A_RUN - 1;
    let readBudget = MAX_READ_FAULTS_A_RUN;
    return ({ id, at, kinds }) => {
      if (id === target?.id) return faultOf(random, target.kind);
      // Every start is all reads, which would otherwise use up the faults before the scenario begins.
      const strikes = at === 'read' ? random() < odds / 4 && readBudget-- > 0 : random() < odds;
      return strikes && budget-- > 0 ? faultOf(random, pick(random, kinds)) : undefined;
    };
  };
}
