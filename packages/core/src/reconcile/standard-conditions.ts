import { keyOf, type Condition, type KubeObject } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { InvalidObjectError } from '../api/validation.ts';
import { timestamp } from '../base/clock.ts';
import { messageOf, TerminalError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import { conditionOf, putCondition, type ConditionInput } from '../client/status/conditions.ts';
import type { PassEnvironment } from './pass-caller.ts';

// Ready, Reconciling and Stalled, as kstatus reads them. The last two are present only while they are true.

export type PassEnding =
  | { readonly type: 'finished' }
  /** It asked to run again at once, or a grace has yet to pass. */
  | { readonly type: 'unfinished' }
  | {
      readonly type: 'failed';
      readonly error: unknown;
      readonly willRetry: boolean;
      readonly wasFinalizing?: boolean;
    };

export const STANDARD_TYPES = ['Ready', 'Reconciling', 'Stalled'];

const FINALIZE_FAILED = 'FinalizeFailed';

export function failure(error: unknown, wasFinalizing = false): PassEnding {
  return { type: 'failed', error, wasFinalizing, willRetry: !(error instanceof TerminalError) };
}

export function conditionsIn(status: JsonObject): Partial<Condition>[] {
  return Array.isArray(status.conditions) ? (status.conditions as Partial<Condition>[]) : [];
}

export function hasFinalizeFailure(status: JsonObject): boolean {
  return conditionsIn(status).some(isFinalizeFailure);
}

/** For a `finalize` that no longer fails. Its object may live on, under another finalizer or outside the selectors. */
export function dropFinalizeFailure(status: JsonObject): void {
  status.conditions = conditionsIn(status).filter((each) => !isFinalizeFailure(each));
}

function isFinalizeFailure({ type = '', reason }: Partial<Condition>): boolean {
  return reason === FINALIZE_FAILED && STANDARD_TYPES.includes(type);
}

function readyAfter(ending: PassEnding, wasReady: boolean): Omit<ConditionInput, 'type'> {
  if (ending.type === 'failed') {
    const { error, wasFinalizing } = ending;
    const reason =
      error instanceof InvalidObjectError
        ? 'InvalidSpec'
        : wasFinalizing
          ? FINALIZE_FAILED
          : 'ReconcileFailed';
    return { status: false, reason, message: messageOf(error) };
  }
  // Every restart begins each grace anew, and that must not make a settled object look unready.
  return ending.type === 'finished' || wasReady
    ? { status: true, reason: 'Reconciled' }
    : { status: 'Unknown', reason: 'Progressing' };
}

/** Brings a status into line with how a pass ended. The conditions in `ownTypes` are the pass's, and are left alone. */
export function putStandardConditions(
  status: JsonObject,
  ending: PassEnding,
  ownTypes: ReadonlySet<string>,
  generation: number | undefined,
  now: string,
): void {
  const find = (type: string): Partial<Condition> | undefined =>
    conditionsIn(status).find((each) => each.type === type);
  const set = (type: string, input: Omit<ConditionInput, 'type'> | undefined): void => {
    if (ownTypes.has(type)) return;
    if (input) putCondition(status, conditionOf({ ...input, type }, generation, now));
    else if (find(type)) status.conditions = conditionsIn(status).filter((each) => each.type !== type);
  };
  const before = find('Ready');
  const ready = readyAfter(ending, before?.status === 'True' && before.observedGeneration === generation);
  set('Ready', ready);

  const { status: isReady, reason = 'Progressing', message } = find('Ready') ?? {};
  const why = ending.type === 'failed' ? { ...ready, status: true } : { status: true, reason, message };
  set('Stalled', ending.type === 'failed' && !ending.willRetry ? why : undefined);
  const isStalled = find('Stalled')?.status === 'True';
  set('Reconciling', !isStalled && (ending.type === 'failed' || isReady !== 'True') ? why : undefined);
  status.observedGeneration = generation;
}

/** The retry policy decides only once a pass has ended. So when it gives up, that takes a write of its own. */
export function markStalled(
  { name, connection, group }: PassEnvironment,
  kind: Resource,
  { metadata }: KubeObject,
  error: unknown,
  ownTypes: ReadonlySet<string>,
): void {
  const key = keyOf(metadata);
  const ending = {
    type: 'failed',
    error,
    willRetry: false,
    wasFinalizing: metadata.deletionTimestamp !== undefined,
  } as const;
  const now = timestamp(connection.runtime.clock);
  const stall = (status: JsonObject): void => {
    // The pass that failed has recorded the generation that it saw, which may be older than the object's.
    putStandardConditions(
      status,
      ending,
      ownTypes,
      (status.observedGeneration as number | undefined) ?? metadata.generation,
      now,
    );
  };
  const caller = { group, key, signal: undefined, assertCanWrite: connection.assertCanWrite };
  connection.statuses.update(caller, kind, metadata, [stall], name).catch((statusError: unknown) => {
    connection.runtime.logger.warn('Cannot mark an object as Stalled', {
      controller: name,
      key,
      error: messageOf(statusError),
    });
  });
}
