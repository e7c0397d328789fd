/** The choices behind one set of manifests. */
export interface Installation {
  readonly name: string;
  readonly image: string;
  /** Where the operator's Pods and its Lease are. */
  readonly namespace: string;
  /** By default `name`. */
  readonly lease?: string | undefined;
  readonly createNamespace: boolean;
  /** Empty for all. */
  readonly watchNamespaces: readonly string[];
  /** In place of `watchNamespaces`. */
  readonly namespaceSelector?: string | undefined;
  readonly replicas: number;
  readonly memoryMi: number;
  readonly shard: boolean;
  /** Whether cert-manager keeps the webhooks' certificate, in place of the operator. */
  readonly certManager?: boolean | undefined;
  readonly metricsSecure?: boolean | undefined;
  readonly serviceMonitor?: boolean | undefined;
}

export function labelsOf({ name }: Installation): Record<string, string> {
  return { 'app.kubernetes.io/name': name };
}

/** A bare name could be another installation's, or one of the cluster's own roles, such as `view`. */
export function roleNameOf({ name, namespace }: Installation): string {
  return `kubeactor:${namespace}:${name}`;
}

/** A Service's name must begin with a letter, and has at most 63 characters. */
export function serviceNameOf({ name }: Installation, purpose: 'webhook' | 'metrics'): string {
  return `${`${/^\d/.test(name) ? 'op-' : ''}${name}`.slice(0, 55)}-${purpose}`;
}
