import { crdsOf, type Operator } from '../module/operator.ts';
import { grantsOf, leaseGrants, selectorGrants, type Grant } from '@kubeactor/testing/rbac';
import { rolesOf } from '../rbac/rules.ts';
import { deploymentOf } from './deployment.ts';
import { labelsOf, type Installation } from './installation.ts';
import { webhookManifestsOf } from './webhooks.ts';
import { toYaml } from './yaml.ts';

const RBAC_GROUP = 'rbac.authorization.k8s.io';
const BUILT_IN_NAMESPACES = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

function rbacOf(
  operator: Operator,
  installation: Installation,
  forWebhooks: readonly Grant[] = [],
): object[] {
  const { name, lease = name, namespace: home, watchNamespaces, shard } = installation;
  const grants = [
    ...grantsOf(operator, watchNamespaces),
    ...selectorGrants(installation.namespaceSelector),
    ...leaseGrants(home, lease, shard),
    ...forWebhooks,
  ];
  // A bare name could be another installation's, or one of the cluster's own roles, such as `view`.
  const roleName = `kubeactor:${home}:${name}`;
  return rolesOf(grants).flatMap(({ namespace, rules }) => {
    const kind = namespace ? 'Role' : 'ClusterRole';
    const apiVersion = `${RBAC_GROUP}/v1`;
    const metadata = { name: roleName, namespace, labels: labelsOf(installation) };
    const roleRef = { apiGroup: RBAC_GROUP, kind, name: roleName };
    const subjects = [{ kind: 'ServiceAccount', name, namespace: home }];
    return [
      { apiVersion, kind, metadata, rules },
      { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects },
    ];
  });
}

/** Everything that runs an operator in a cluster, as YAML, in an order that one `kubectl apply` accepts. */
export function manifestsOf(operator: Operator, installation: Installation): string {
  const { name, namespace, createNamespace } = installation;
  const webhooks = webhookManifestsOf(operator, installation);
  const objects = [
    ...(createNamespace && !BUILT_IN_NAMESPACES.includes(namespace)
      ? [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }]
      : []),
    ...crdsOf(operator, webhooks?.crdOf),
    {
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name, namespace, labels: labelsOf(installation) },
    },
    ...rbacOf(operator, installation, webhooks?.grants),
    deploymentOf(installation, webhooks?.pod),
    ...(webhooks?.objects ?? []),
  ];
  return toYaml(objects);
}
