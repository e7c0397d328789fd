import type { ResourceType } from '../api/resource.ts';

/** RBAC that code needs beyond what its controller watches and owns. `kubeactor manifests` grants it. */
export interface Permission {
  readonly kind: ResourceType;
  /**
   * The methods of `ctx` that are called on the kind: each is granted all the requests that it makes. The other
   * verbs are RBAC's own, for informers, for clients of your own, and for handing out roles.
   */
  readonly verbs: readonly (
    | ('get' | 'list' | 'apply' | 'create' | 'patch' | 'delete' | 'updateStatus')
    | ('watch' | 'update' | 'bind' | 'escalate')
  )[];
  /** Such as `log` or `eviction`. */
  readonly subresource?: string;
  /** By default, wherever the operator watches. */
  readonly namespace?: string;
  /** By default, every object. RBAC cannot narrow `create` by name, though it can `apply`. */
  readonly names?: readonly string[];
}
