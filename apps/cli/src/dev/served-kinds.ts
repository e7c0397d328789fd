import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApiError,
  apiVersionOf,
  isNotFound,
  type Cluster,
  type CrdManifest,
  type ResourceType,
} from '@kubeactor/core';
import * as builtIn from '@kubeactor/core/kinds';

const SERVED_POLL_MS = 100;
const SERVED_ATTEMPTS = 300;

export function typesOf({
  spec: { group, names, scope, versions },
}: Pick<CrdManifest, 'spec'>): ResourceType[] {
  const { kind, plural } = names;
  return versions
    .filter(({ served }) => served)
    .map(({ name }) => ({ group, version: name, kind, plural, scope: scope as ResourceType['scope'] }));
}

/** Says where a manifest's kind is served, on any cluster. */
export class ServedKinds {
  readonly #cluster: Cluster;
  readonly #types = new Map<string, ResourceType>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.add(Object.values<ResourceType>(builtIn));
  }

  add(types: readonly ResourceType[]): void {
    for (const type of types) this.#types.set(`${apiVersionOf(type)} ${type.kind}`, type);
  }

  /** Only an unknown kind costs a look at the cluster's CRDs, which may be many and large. */
  async find(apiVersion: string, kind: string): Promise<ResourceType | undefined> {
    const id = `${apiVersion} ${kind}`;
    if (!this.#types.has(id)) {
      await this.#cluster.list({ type: builtIn.CustomResourceDefinition }, (crd) => {
        this.add(typesOf(crd as builtIn.CustomResourceDefinition));
      });
    }
    return this.#types.get(id);
  }

  /** Learns of a CRD that has just been stored, and waits out the moment that a real server takes to serve it. */
  async untilServed(crd: Pick<CrdManifest, 'spec'>): Promise<void> {
    const types = typesOf(crd);
    this.add(types);
    for (let attempt = 1; types[0]; attempt++) {
      try {
        await this.#cluster.list({ type: types[0], limit: 1 }, () => undefined);
        return;
      } catch (error) {
        // It is served, and its conversion webhook is not up yet.
        if (crd.spec.conversion?.webhook && error instanceof ApiError && error.code >= 429) return;
        if (!isNotFound(error) || attempt === SERVED_ATTEMPTS) throw error;
        await sleep(SERVED_POLL_MS);
      }
    }
  }
}
