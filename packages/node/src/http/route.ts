import {
  ApiError,
  type FailedRequest,
  type ListRequest,
  type ObjectRequest,
  type WatchRequest,
} from '@kubeactor/core';

/** The server decodes a path before it routes it, so escaping alone would not keep these in their place. */
const UNROUTABLE = /^\.{0,2}$|[/%\p{Surrogate}]/u;

function segment(request: FailedRequest, field: 'name' | 'namespace'): string {
  const text = request[field] ?? '';
  if (!UNROUTABLE.test(text)) return encodeURIComponent(text);
  throw new ApiError(request, {
    code: 400,
    reason: 'BadRequest',
    message: `${JSON.stringify(text)} is not a ${field}. Give one that is not empty, "." or "..", and has no "/" or "%".`,
    details: { causes: [{ field: `metadata.${field}` }] },
  });
}

function collectionPath(request: FailedRequest, isNamespaced: boolean): string {
  const { group, version, plural } = request.type;
  const root = group ? `/apis/${encodeURIComponent(group)}` : '/api';
  const scope = isNamespaced ? `/namespaces/${segment(request, 'namespace')}` : '';
  return `${root}/${encodeURIComponent(version)}${scope}/${encodeURIComponent(plural)}`;
}

export function objectPath(request: ObjectRequest): string {
  const { verb, subresource, fieldManager } = request;
  let path = collectionPath(request, request.type.scope === 'Namespaced');
  if (verb !== 'create') path += `/${segment(request, 'name')}`;
  if (subresource) path += `/${subresource}`;
  if (fieldManager === undefined || verb === 'get' || verb === 'delete') return path;
  const force = verb === 'apply' && request.force ? '&force=true' : '';
  return `${path}?fieldManager=${encodeURIComponent(fieldManager)}${force}`;
}

function queryPath(
  request: FailedRequest & Pick<ListRequest, 'labelSelector' | 'fieldSelector'>,
  parameters: Record<string, string | number | undefined>,
): string {
  const { labelSelector, fieldSelector } = request;
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ ...parameters, labelSelector, fieldSelector })) {
    if (value) query.set(name, String(value));
  }
  const path = collectionPath(request, request.type.scope === 'Namespaced' && Boolean(request.namespace));
  return query.size > 0 ? `${path}?${query.toString()}` : path;
}

export function listPath(request: ListRequest & FailedRequest): string {
  // A continue token carries its own version, and the server refuses a second.
  const resourceVersion = request.continue ? undefined : request.notOlderThan;
  return queryPath(request, {
    limit: request.limit,
    continue: request.continue,
    resourceVersion,
    resourceVersionMatch: resourceVersion && 'NotOlderThan',
  });
}

export function watchPath(request: WatchRequest & FailedRequest): string {
  const { resourceVersion, timeoutSeconds } = request;
  return queryPath(request, { watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds });
}
