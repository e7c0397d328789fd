import {
  extendedMethodOf,
  keyOf,
  sendRequest,
  type Cluster,
  type Condition,
  type ExtendedAnswer,
  type ExtendedRequest,
  type FailedRequest,
  type KubeObject,
  type Logger,
} from '@kubeactor/core';
import { Event } from '@kubeactor/core/kinds';
import { assertNoEscalation, missingPermission, type Grant } from '@kubeactor/testing/rbac';

function conditionsOf(object: KubeObject & { status?: { conditions?: Condition[] } }): string {
  const conditions = object.status?.conditions ?? [];
  return conditions.map(({ type, status, reason }) => `${type}=${status} (${reason})`).join(', ');
}

/**
 * The controllers' view of a cluster. It logs their writes, without bodies, and warns of a request that the
 * generated RBAC would refuse, which an administrator's credentials would hide until production. A role or a
 * binding that hands out more than that RBAC is refused. It says nothing of a remote cluster.
 */
export function narrated(
  cluster: Cluster,
  grants: readonly Grant[],
  logger: Logger,
  remoteName?: string,
): Cluster {
  const where = remoteName === undefined ? '' : ` on ${remoteName}`;
  const warned = new Set<string>();

  const authorize = (request: FailedRequest & Pick<ExtendedRequest, 'operation'>): void => {
    if (remoteName !== undefined) return;
    const cure = missingPermission(grants, request);
    if (!cure || warned.has(cure)) return;
    warned.add(cure);
    logger.warn(`The generated RBAC would refuse a request. Add ${cure} to the controller's rbac.`);
  };

  const send = async (request: ExtendedRequest): Promise<ExtendedAnswer> => {
    authorize(request);
    if (remoteName === undefined)
      await assertNoEscalation((each) => sendRequest(cluster, each), grants, request);
    const answer = await sendRequest(cluster, request);
    const { verb, type, subresource, namespace, dryRun } = request;
    if (verb === 'get' || (type.group === Event.group && type.plural === Event.plural)) return answer;
    const key = keyOf({ namespace, name: answer.object?.metadata.name ?? request.name ?? '*' });
    const conditions = subresource && answer.object && conditionsOf(answer.object);
    const what = `${extendedMethodOf(request) ?? subresource ?? verb} ${type.kind} ${key}${where}`;
    logger.info(`${what}${dryRun ? ' (dry run)' : ''}${conditions ? `: ${conditions}` : ''}`);
    return answer;
  };

  return {
    request: send,
    extendedRequest: send,
    list(request, onObject) {
      authorize({ ...request, verb: 'list' });
      return cluster.list(request, onObject);
    },
    watch(request) {
      authorize({ ...request, verb: 'watch' });
      return cluster.watch(request);
    },
    discover: cluster.discover?.bind(cluster),
  };
}
