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
}

export function labelsOf({ name }: Installation): Record<string, string> {
  return { 'app.kubernetes.io/name': name };
}
