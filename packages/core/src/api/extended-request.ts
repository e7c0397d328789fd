import type { Cluster, ExtendedAnswer, ExtendedRequest, ObjectRequest } from './cluster.ts';

/** The most that `logs` reads, and that a command may write to its two outputs together. */
export const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

/** What a request asks for that `Cluster.request` cannot do, if anything. */
function extensionOf({ dryRun, patchType, operation, subresource }: ExtendedRequest): string | undefined {
  if (dryRun) return 'a dry run';
  if (patchType) return patchType === 'json' ? 'a JSON patch' : 'a strategic merge patch';
  return operation?.name === 'subresource' ? `the subresource ${subresource ?? ''}` : operation?.name;
}

/** Gives a request to the method of the cluster that understands it. Whatever wraps a cluster sends through this. */
export function sendRequest(cluster: Cluster, request: ExtendedRequest): Promise<ExtendedAnswer> {
  const extension = extensionOf(request);
  if (extension === undefined) return cluster.request(request as ObjectRequest);
  if (cluster.extendedRequest) return cluster.extendedRequest(request);
  return Promise.reject(
    new Error(
      `Cannot send a request for ${request.type.kind}: ${extension} needs the method extendedRequest, which this Cluster lacks.`,
    ),
  );
}

/** The methods of `ctx` whose request has another verb. */
export type ExtendedMethod = 'deleteAll' | 'scale' | 'evict' | 'logs' | 'exec';

/** Which of those makes this request, if one does. */
export function extendedMethodOf({
  verb,
  subresource,
  operation,
}: Pick<ExtendedRequest, 'subresource' | 'operation'> & { readonly verb: string }):
  ExtendedMethod | undefined {
  if (operation?.name !== 'subresource') return operation?.name;
  if (subresource === 'scale' && verb === 'patch') return 'scale';
  return subresource === 'eviction' && verb === 'create' ? 'evict' : undefined;
}
