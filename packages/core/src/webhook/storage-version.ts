// The API server converts an object to a webhook's version before it asks whether that webhook applies. With no replica
// running it cannot, and a finalizer could not be removed. So updates in the storage version are converted here instead.
import type { KubeObject } from '../api/object.ts';
import { versionIn, type Resource } from '../api/resource.ts';
import { messageOf } from '../base/errors.ts';
import { clone, isEqual } from '../base/json.ts';
import { convertingVersions, convertObject } from '../crd/convert.ts';
import type { AdmissionRequest, Hook, Verdict } from './admission.ts';

/** Not `labels` or `annotations`, which a conversion may change. */
const UNCONVERTED_METADATA =
  'name|namespace|generateName|uid|generation|finalizers|ownerReferences|creationTimestamp|deletionTimestamp';
const UNCONVERTED_REQUEST = 'userInfo|operation|name|namespace|dryRun|options|requestKind|requestResource';

/** Finds CEL that may read something that differs between versions. A false find costs only the server's conversion. */
const READS_VERSIONED = new RegExp(
  String.raw`\b(object|oldObject)\b(?!\.\??metadata\.\??(${UNCONVERTED_METADATA})\b|\s*[!=]=\s*null\b)` +
    String.raw`|\brequest\b(?!\.\??(${UNCONVERTED_REQUEST})\b)`,
);

/** A mutation's result has no form in the request's version. That refuses the request, under any failure policy. */
export class UnstorableMutation extends Error {}

/** The version, other than its own, in which a hook takes updates. Users' match conditions are written for the hub. */
export function unconvertedVersionOf({ admission, operations }: Hook): string | undefined {
  const { kind, subresource, matchConditions } = admission;
  const { storage = kind.version } = kind.definition ?? {};
  if (storage === kind.version || convertingVersions(kind).length === 0) return undefined;
  if (subresource || !operations.includes('UPDATE')) return undefined;
  return matchConditions.some(({ expression }) => READS_VERSIONED.test(expression)) ? undefined : storage;
}

/** Calls `judge` with the request in the hub, and gives its verdict in the request's own version. */
export async function judgeInHub(
  kind: Resource,
  request: AdmissionRequest,
  judge: (inHub: AdmissionRequest) => Promise<Verdict>,
): Promise<Verdict> {
  const { object: sent, oldObject: stored } = request;
  const version = sent && versionIn(sent.apiVersion);
  if (!sent || !stored || !version || version === kind.version) return judge(request);

  let object: KubeObject;
  let oldObject: KubeObject | undefined;
  try {
    object = convertObject(kind, sent, kind.version);
  } catch (error) {
    return { denials: [{ field: 'apiVersion', message: messageOf(error) }], warnings: [] };
  }
  try {
    oldObject = convertObject(kind, stored, kind.version);
  } catch {
    // The update repairs an object that nobody could read, so it is judged as a new one.
  }
  const { object: edited, ...verdict } = await judge({ ...request, object: clone(object), oldObject });
  if (!edited) return verdict;
  try {
    return { ...verdict, object: isEqual(edited, object) ? sent : convertObject(kind, edited, version) };
  } catch (cause) {
    throw new UnstorableMutation(messageOf(cause), { cause });
  }
}
