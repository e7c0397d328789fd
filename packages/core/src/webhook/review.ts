import { editCarrier, withEdits } from '../api/carry-edits.ts';
import { LAST_APPLIED, type KubeObject } from '../api/object.ts';
import { parseFields, typedWhenReady, type Denial } from '../api/validation.ts';
import type { Clock } from '../base/clock.ts';
import { withHiddenText } from '../base/errors.ts';
import { clone, isEqual, isJsonObject } from '../base/json.ts';
import type { Runtime } from '../base/runtime.ts';
import { parseIncomplete } from '../crd/partial/gaps.ts';
import { reviewedKindOf, type AdmissionRequest, type Hook, type Phase, type Verdict } from './admission.ts';
import { HandlerCall, type Reads } from './handler-context.ts';
import { newDenials } from './ratcheting.ts';
import { judgeInHub } from './storage-version.ts';

/** The field manager of `kubeactor migrate`. */
export const MIGRATION_MANAGER = 'kubeactor-migrate';

const ALLOWED: Verdict = { denials: [], warnings: [] };

function isSameBut(a: KubeObject, b: KubeObject, ignored: object): boolean {
  const rest = (object: KubeObject): object => ({
    ...object,
    metadata: { ...object.metadata, managedFields: undefined, ...ignored },
  });
  return isEqual(rest(a), rest(b));
}

/** Owners and annotations, but for the one that `kubectl apply` rewrites with any change. */
function extrasOf({ metadata: { ownerReferences = [], annotations = {} } }: KubeObject): unknown[] {
  return [...ownerReferences, ...Object.entries(annotations).filter(([key]) => key !== LAST_APPLIED)];
}

/** A replacement may leave out what the server sets, or have the CRD's default status. Mutation comes before those are put back. */
function withServerFields(object: KubeObject, old: KubeObject & { status?: unknown }): KubeObject {
  const { uid, generation, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds } = old.metadata;
  const setByServer = { uid, generation, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds };
  const whole = { ...object, status: old.status, metadata: { ...object.metadata, ...setByServer } };
  return whole;
}

/** Whether an update only lets a terminating object go, or only moves it to another storage version. */
function isHousekeeping({ object, oldObject: old, options }: AdmissionRequest, phase: Phase): boolean {
  if (!object || !old) return false;
  if (options?.fieldManager === MIGRATION_MANAGER) return isSameBut(object, old, {});
  if (!old.metadata.deletionTimestamp) return false;
  const [kept, had] = [object.metadata.finalizers ?? [], old.metadata.finalizers ?? []];
  // The garbage collector and Go clients drop owners and annotations in the same write. None may be added.
  const ignored = { finalizers: undefined, ownerReferences: undefined, annotations: undefined };
  const before = extrasOf(old);
  return (
    kept.length < had.length &&
    kept.every((name) => had.includes(name)) &&
    extrasOf(object).every((extra) => before.some((each) => isEqual(each, extra))) &&
    isSameBut(phase === 'mutate' ? withServerFields(object, old) : object, old, ignored)
  );
}

/** Gives the handler's result, or rejects once it has had `timeoutMs`. A handler that does not wait costs no timer. */
function inTime(clock: Clock, timeoutMs: number, call: HandlerCall, handle: () => unknown): unknown {
  const deadlineMs = clock.monotonicMs() + timeoutMs;
  const overrun = (): Error => new Error(`it took longer than its timeoutMs of ${timeoutMs} ms`);
  const result = handle();
  if (!(result instanceof Promise)) {
    if (clock.monotonicMs() > deadlineMs) throw overrun();
    return result;
  }
  return new Promise((resolve, reject) => {
    const cancel = clock.after(deadlineMs - clock.monotonicMs(), () => {
      const error = overrun();
      reject(error);
      call.abort(error);
    });
    result.finally(cancel).then(resolve, reject);
  });
}

/** Rejects if the handler throws or overruns. */
export async function review(
  hook: Hook,
  request: AdmissionRequest,
  reads: Reads,
  runtime: Runtime,
): Promise<Verdict> {
  if (isHousekeeping(request, hook.phase)) return ALLOWED;
  return judgeInHub(reviewedKindOf(hook.admission), request, (inHub) =>
    runHandler(hook, inHub, reads, runtime),
  );
}

/** As on the server, the schema is checked between the phases. */
async function runHandler(
  hook: Hook,
  request: AdmissionRequest,
  reads: Reads,
  { clock, logger }: Runtime,
): Promise<Verdict> {
  const { timeoutMs, [hook.phase]: handler } = hook.admission;
  const kind = reviewedKindOf(hook.admission);
  const isMutation = hook.phase === 'mutate';
  const sent = (request.object ?? request.oldObject) as KubeObject;
  // The request is this review's own, and parsing replaces only its top-level fields. A deep copy is needed only to
  // compare with, or to tell the object from `ctx.old`.
  let view = isMutation || !request.object ? clone(sent) : { ...sent };
  const faults = kind.definition ? await parseFields(kind, view) : [];
  const schemaVerdict = async (): Promise<Verdict> => ({
    denials: request.oldObject ? await newDenials(kind, sent, request.oldObject) : faults,
    warnings: [],
  });
  const isUnfit = faults.length > 0 && request.operation !== 'DELETE';
  if (isUnfit && isMutation) view = await parseIncomplete(kind, sent);
  else if (isUnfit) {
    const verdict = await schemaVerdict();
    if (verdict.denials.length > 0) return verdict;
  }
  if (!handler) return ALLOWED;

  const old = request.oldObject ? await typedWhenReady(kind, { ...request.oldObject }) : undefined;
  const call = new HandlerCall(hook, request, old, reads, logger);
  const carryEdits = isMutation && kind.definition ? editCarrier(sent, view) : undefined;
  let result: unknown;
  try {
    result = await inTime(clock, timeoutMs, call, () => handler(view, call.ctx as never));
  } catch (error) {
    // A mutation may have stumbled over what is wrong with the object, and the client should hear of that.
    const verdict = isUnfit && isMutation ? await schemaVerdict() : ALLOWED;
    if (verdict.denials.length > 0) return verdict;
    throw withHiddenText(error, call.secrets.hideIn);
  }
  const { denials, warnings } = call;
  if (!isMutation) {
    if (result === undefined) return { denials, warnings };
    throw new TypeError(
      'validate returned a value, which cannot refuse a request. Call ctx.deny(field, message)',
    );
  }
  const edited = result === undefined ? view : result;
  if (!isJsonObject(edited) || edited.kind !== sent.kind || !isJsonObject(edited.metadata))
    throw new TypeError(`mutate must return the whole ${kind.kind}, or edit it in place and return nothing`);
  if (denials.length > 0) return { denials, warnings };
  const object = carryEdits ? await withEdits(kind, edited, carryEdits) : clone(edited);
  return { denials, warnings, object: object as KubeObject };
}

/** The Status of a refusal, in the form that kubectl shows field by field. */
export function statusOfDenials(
  { admission: { kind } }: Hook,
  { name, object }: AdmissionRequest,
  denials: readonly Denial[],
): { code: number; reason: string; message: string; details: object } {
  const shownName = name || (object?.metadata.generateName ?? '');
  const listed = denials.map(({ field, message }) => `${field}: ${message}`).join(', ');
  const causes = denials.map((denial) => ({ reason: 'FieldValueInvalid', ...denial }));
  return {
    code: 422,
    reason: 'Invalid',
    message: `${kind.kind} "${shownName}" is invalid: ${denials.length > 1 ? `[${listed}]` : listed}`,
    details: { group: kind.group, kind: kind.kind, name: shownName, causes },
  };
}
