import {
  keyOf,
  type Cluster,
  type Condition,
  type FailedRequest,
  type KubeObject,
  type Logger,
} from '@kubeactor/core';
import { Event } from '@kubeactor/core/kinds';
import { covers, VERBS, type Grant } from '../rbac/grants.ts';

function conditionsOf(object: KubeObject & { status?: { conditions?: Condition[] } }): string {
  const conditions = object.status?.conditions ?? [];
  return conditions.map(({ type, status, reason }) => `${type}=${status} (${reason})`).join(', ');
}

/**
 * The controllers' view of a cluster. It logs their writes, without bodies, and warns of a request that the
 * generated RBAC would refuse, which an administrator's credentials would hide until production.
 */
export function narrated(cluster: Cluster, grants: readonly Grant[], logger: Logger): Cluster {
  const warned = new Set<string>();

  const authorize = ({ verb: method, type: kind, subresource, namespace, name }: FailedRequest): void => {
    const verb = subresource ? 'updateStatus' : method;
    // A read before a write is a request of its own, and an Event is patched without one.
    const needed = VERBS[verb].filter((request) => request.verb !== 'get' || verb === 'get');
    const isAllowed = needed.every((request) =>
      grants.some((grant) => covers(grant, { ...request, kind, namespace, name })),
    );
    const cure = `{ kind: ${kind.kind}, verbs: ['${verb}'] }`;
    if (isAllowed || warned.has(cure)) return;
    warned.add(cure);
    logger.warn(`The generated RBAC would refuse a request. Add ${cure} to the controller's rbac.`);
  };

  return {
    async request(request) {
      authorize(request);
      const answer = await cluster.request(request);
      const { verb, type, subresource, namespace } = request;
      if (verb === 'get' || (type.group === Event.group && type.plural === Event.plural)) return answer;
      const key = keyOf({ namespace, name: answer.object?.metadata.name ?? request.name ?? '' });
      const conditions = subresource && answer.object && conditionsOf(answer.object);
      logger.info(`${subresource ?? verb} ${type.kind} ${key}${conditions ? `: ${conditions}` : ''}`);
      return answer;
    },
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
