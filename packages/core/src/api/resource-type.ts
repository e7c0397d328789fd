/** Enough to address a kind on the API server. The core group is `''`. */
export interface ResourceType {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly scope: 'Namespaced' | 'Cluster';
}

export function apiVersionOf(type: ResourceType): string {
  return type.group ? `${type.group}/${type.version}` : type.version;
}

export function groupIn(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

export function versionIn(apiVersion: string): string {
  return apiVersion.slice(apiVersion.indexOf('/') + 1);
}

/** As kubectl and RBAC errors spell it: `pods`, `deployments.apps`. */
export function qualifiedName(type: ResourceType): string {
  return type.group ? `${type.plural}.${type.group}` : type.plural;
}

export function isSameType(a: ResourceType, b: ResourceType): boolean {
  return a.plural === b.plural && a.group === b.group && a.version === b.version;
}

export function isSecret({ group, plural }: ResourceType): boolean {
  return group === '' && plural === 'secrets';
}

/** Whether the kind is a question to the server, such as a TokenReview. Creating one stores nothing. */
export function isReview({ group, plural }: ResourceType): boolean {
  return /^(authentication|authorization)\.(k8s|openshift)\.io$/.test(group) && plural.endsWith('reviews');
}

/** Whether a group is one of Kubernetes' own. */
export function isKubernetesGroup(group: string): boolean {
  return !group.includes('.') || group.endsWith('.k8s.io');
}
