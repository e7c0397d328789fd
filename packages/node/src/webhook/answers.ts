import {
  convertingVersions,
  isJsonObject,
  isTooDeep,
  jsonPatchBetween,
  MAX_NESTING,
  messageOf,
  reviewedKindOf,
  statusOfDenials,
  versionIn,
  type AdmissionRequest,
  type Hook,
  type JsonObject,
  type KubeObject,
  type ResourceType,
  type Webhooks,
} from '@kubeactor/core';
import { CustomResourceDefinition } from '@kubeactor/core/kinds';
import { hasUnsafeInteger, withStoredIntegers } from '../http/exact-integers.ts';
import { jsonIn } from '../text.ts';

/** An HTTP response. The body of a 200 is JSON, and any other is a line of text. */
export interface Answer {
  readonly code: number;
  readonly body: string;
}

const ADMISSION = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };
const CONVERSION = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview' };
/** A review wraps its objects in this many levels. */
const ENVELOPE_LEVELS = 3;

const isObject = (value: unknown): value is KubeObject =>
  isJsonObject(value) && typeof value.apiVersion === 'string' && isJsonObject(value.metadata);

/** The review's request, or what is wrong with the body. */
function requestIn(text: string, { apiVersion, kind }: typeof ADMISSION): JsonObject | string {
  const review = jsonIn(text);
  if (review === undefined) return 'The body is not JSON.';
  if (isTooDeep(review, MAX_NESTING + ENVELOPE_LEVELS))
    return `The object is nested more than ${MAX_NESTING} levels deep, which is the limit.`;
  const isReview = isJsonObject(review) && review.apiVersion === apiVersion && review.kind === kind;
  const request = isReview && review.request;
  return isJsonObject(request) && typeof request.uid === 'string'
    ? request
    : `The body is not a request in a ${kind} of ${apiVersion}.`;
}

/** JSON whose integers past 2^53 are spelt as they were in the review. */
function toJson(value: unknown, review: string, type: ResourceType = CustomResourceDefinition): string {
  const json = JSON.stringify(value);
  return hasUnsafeInteger(json) ? withStoredIntegers({ verb: 'update', type }, json, review) : json;
}

function problemOf({ admission, operations }: Hook, request: AdmissionRequest): string | undefined {
  const kind = reviewedKindOf(admission);
  const { operation, object, oldObject } = request;
  if (!operations.includes(operation)) return `This webhook takes only ${operations.join(', ')}.`;
  const given = [operation === 'DELETE' ? oldObject : object, ...[oldObject, object].filter(Boolean)];
  // During a rollout, the configuration may be that of a release with another storage version.
  const isConverted = operation === 'UPDATE' && oldObject && convertingVersions(kind).length > 0;
  const versions = [kind.version, ...Object.keys((isConverted && kind.definition?.versions) || {})];
  const isOwn = (each: unknown): boolean =>
    isObject(each) && each.kind === kind.kind && versions.includes(versionIn(each.apiVersion));
  return given.every(isOwn) ? undefined : `This webhook takes only a ${kind.kind} in ${versions.join(', ')}.`;
}

export async function answerAdmission(webhooks: Webhooks, hook: Hook, text: string): Promise<Answer> {
  const parsed = requestIn(text, ADMISSION);
  const request = parsed as unknown as AdmissionRequest;
  const problem = typeof parsed === 'string' ? parsed : problemOf(hook, request);
  if (problem) return { code: 400, body: problem };
  try {
    const { denials, warnings, object } = await webhooks.admit(hook, request);
    const steps = object ? jsonPatchBetween(request.object, object) : [];
    const patch =
      steps.length > 0 ? Buffer.from(toJson(steps, text, hook.admission.kind)).toString('base64') : undefined;
    const response = {
      uid: request.uid,
      allowed: denials.length === 0,
      status:
        denials.length > 0 ? { status: 'Failure', ...statusOfDenials(hook, request, denials) } : undefined,
      warnings: warnings.length > 0 ? warnings : undefined,
      patchType: patch && 'JSONPatch',
      patch,
    };
    return { code: 200, body: JSON.stringify({ ...ADMISSION, response }) };
  } catch (error) {
    // Only a failed call is subject to the failurePolicy. A denial would refuse the request even under Ignore.
    return { code: 500, body: messageOf(error) };
  }
}

export function answerConversion(webhooks: Webhooks, text: string): Answer {
  const request = requestIn(text, CONVERSION);
  if (typeof request === 'string') return { code: 400, body: request };
  const { uid, objects, desiredAPIVersion } = request;
  // Server-side apply may have taken out the whole of the metadata. The response must have some.
  for (const object of Array.isArray(objects) ? objects : [])
    if (isJsonObject(object)) object.metadata ??= {};
  if (!Array.isArray(objects) || !objects.every(isObject) || typeof desiredAPIVersion !== 'string')
    return { code: 400, body: 'A ConversionReview needs objects and a desiredAPIVersion.' };
  const answer = (response: object): Answer => ({
    code: 200,
    body: toJson({ ...CONVERSION, response: { uid, ...response } }, text),
  });
  try {
    return answer({
      result: { status: 'Success' },
      convertedObjects: webhooks.convert(objects, desiredAPIVersion),
    });
  } catch (error) {
    return answer({ result: { status: 'Failure', message: messageOf(error) } });
  }
}
