import type { Random } from '@kubeactor/core';
import type { Fate, Fault, FaultKind, Moment } from '../env/fault.ts';
import { describeRequest, isEventKind } from '../env/wording.ts';
import { pick, seededRandom } from '../time/seeded-random.ts';

/** A moment, named so that another run of the scenario can find it again: `step apply Pod default/a #2`. */
export interface Opening {
  readonly id: string;
  readonly kinds: readonly FaultKind[];
}

/** Decides the fault at one opening. */
export type Chooser = (opening: Opening) => Fault | undefined;

const MAX_FAULTS_A_RUN = 10;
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
  if (moment.at === 'step') return ['crashBefore'];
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

  constructor(choose: Chooser) {
    this.#choose = choose;
  }

  readonly fate: Fate = (moment) => {
    const kinds = kindsAt(moment);
    if (!this.#choose || kinds.length === 0) return undefined;
    const label = `${moment.at} ${'what' in moment ? moment.what : describeRequest(moment.request)}`;
    const times = (this.#timesSeen.get(label) ?? 0) + 1;
    this.#timesSeen.set(label, times);
    const opening = { id: `${label} #${times}`, kinds };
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
    const odds = pick(random, [0, 2, 4, 8]) / Math.max(10, openings.length);
    let budget = MAX_FAULTS_A_RUN - 1;
    return ({ id, kinds }) => {
      if (id === target?.id) return faultOf(random, target.kind);
      return random() < odds && budget-- > 0 ? faultOf(random, pick(random, kinds)) : undefined;
    };
  };
}
