import { MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from '../api/kinds/index.ts';
import type { KubeObject } from '../api/object.ts';
import { apiVersionOf, isKubernetesGroup, type ResourceType } from '../api/resource.ts';
import { labelRequirementsOf, type LabelRequirement, type LabelSelector } from '../api/selector.ts';
import { clone } from '../base/json.ts';
import type { Admission, Hook, Phase } from './admission.ts';
import { finalizerCondition } from './finalizer-condition.ts';
import { unconvertedVersionOf } from './storage-version.ts';

export interface ServiceName {
  readonly namespace: string;
  readonly name: string;
}

/** How the API server reaches the webhooks. A `url` is an origin. */
export type WebhookAddress =
  | { readonly url: string; readonly service?: never }
  | { readonly service: ServiceName; readonly url?: never };

/** What an installation says of the namespaces that its webhooks cover. */
export interface WebhookScope {
  /** Where the operator's own Pods and Secret are. */
  readonly ownNamespace?: string | undefined;
  /** The namespaces that the operator watches. None means all. */
  readonly watched?: readonly LabelRequirement[];
}

export const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

export const CONFIGURATION_KINDS: Readonly<Record<Phase, ResourceType>> = {
  mutate: MutatingWebhookConfiguration,
  validate: ValidatingWebhookConfiguration,
};

/** The names of the Secret and the configurations that go with a Service. They live in users' clusters. */
export function webhookObjectNames({ namespace, name }: ServiceName): {
  secret: string;
  configuration: string;
} {
  return { secret: `${name}-cert`, configuration: `${name}.${namespace}.kubeactor.dev` };
}

export function namespacesWatched({
  namespaces = [],
  namespaceSelector,
}: {
  readonly namespaces?: readonly string[] | undefined;
  readonly namespaceSelector?: LabelSelector | undefined;
}): LabelRequirement[] {
  if (namespaceSelector !== undefined) return labelRequirementsOf(namespaceSelector);
  return namespaces.length > 0 ? [{ key: NAMESPACE_NAME_LABEL, operator: 'In', values: namespaces }] : [];
}

/** Unless it has a selector of its own, a webhook on a built-in kind spares what the cluster and the operator run on. */
export function namespacesAdmitted(
  { kind, namespaceSelector, coversUnwatched }: Admission,
  { ownNamespace, watched = [] }: WebhookScope,
): LabelRequirement[] {
  const values = [...new Set(['kube-system', ownNamespace ?? 'kube-system'])];
  const isBuiltIn = !kind.definition && isKubernetesGroup(kind.group);
  const spared = isBuiltIn ? [{ key: NAMESPACE_NAME_LABEL, operator: 'NotIn', values }] : [];
  return [
    ...(namespaceSelector ?? spared),
    ...(kind.scope === 'Namespaced' && !coversUnwatched ? watched : []),
  ];
}

/** A selector is one field to a server-side apply. An empty one is left out, so that a platform may own it. */
const selectorOf = (matchExpressions: readonly LabelRequirement[]): object | undefined =>
  matchExpressions.length > 0 ? { matchExpressions } : undefined;

/** AKS otherwise adds to each `namespaceSelector`, and the next apply of one that we set is a conflict. */
const KEEP_SELECTORS = { 'admissions.enforcer/disabled': 'true' };

function entryOf(
  hook: Hook,
  { url, service }: WebhookAddress,
  scope: WebhookScope,
  caBundle?: string,
): object {
  const { name, path, phase, operations, admission } = hook;
  const { kind, subresource, failurePolicy, coversStatus } = admission;
  const resource = subresource ? `${kind.plural}/${subresource}` : kind.plural;
  const rule = {
    apiGroups: [kind.group],
    apiVersions: [kind.version],
    resources: coversStatus ? [resource, `${resource}/status`] : [resource],
    operations,
    scope: kind.scope,
  };
  const unconverted = unconvertedVersionOf(hook);
  const matchConditions = [
    ...(operations.includes('UPDATE') && !subresource ? [finalizerCondition(phase)] : []),
    ...admission.matchConditions,
  ];
  return {
    name,
    admissionReviewVersions: ['v1'],
    clientConfig: { url: url && url + path, service: service && { ...service, path }, caBundle },
    rules: unconverted ? [rule, { ...rule, apiVersions: [unconverted], operations: ['UPDATE'] }] : [rule],
    // A request that no rule names is converted to the first rule's version, and the patch is converted back.
    matchPolicy: 'Equivalent',
    namespaceSelector: selectorOf(namespacesAdmitted(admission, scope)),
    objectSelector: selectorOf(admission.objectSelector),
    matchConditions: matchConditions.length > 0 ? matchConditions : undefined,
    failurePolicy,
    sideEffects: 'None',
    timeoutSeconds: Math.ceil(admission.timeoutMs / 1_000),
    reinvocationPolicy: phase === 'mutate' ? 'Never' : undefined,
  };
}

export type Configuration = Omit<KubeObject, 'metadata'> & {
  metadata: { name: string; annotations?: Record<string, string> | undefined };
  webhooks: object[];
};

/** The configuration of one phase's hooks. Undefined if there are none. */
export function configurationOf(
  phase: Phase,
  hooks: readonly Hook[],
  settings: { name: string; address: WebhookAddress; scope: WebhookScope; caBundle?: string | undefined },
): Configuration | undefined {
  const { name, address, scope, caBundle } = settings;
  const type = CONFIGURATION_KINDS[phase];
  const own = hooks.filter((hook) => hook.phase === phase);
  if (own.length === 0) return undefined;
  const webhooks = own.map((hook) => entryOf(hook, address, scope, caBundle));
  const selects = own.some(({ admission }) => namespacesAdmitted(admission, scope).length > 0);
  const metadata = { name, annotations: selects ? KEEP_SELECTORS : undefined };
  return clone({ apiVersion: apiVersionOf(type), kind: type.kind, metadata, webhooks });
}
