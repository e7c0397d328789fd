import type { ResourceType } from '@kubeactor/core';

/** Asks for aggregated discovery, which gives every group's kinds in one answer, whatever aggregated API is down. */
export const DISCOVERY_ACCEPT = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat('application/json')
  .join();

interface GroupDiscoveryList {
  readonly items?: readonly {
    readonly metadata?: { readonly name?: string };
    readonly versions?: readonly {
      readonly version: string;
      readonly resources?: readonly {
        readonly resource: string;
        readonly responseKind?: { readonly kind?: string };
        readonly scope: ResourceType['scope'];
      }[];
    }[];
  }[];
}

/** The kinds in the answer from `/api` or `/apis`. */
export function kindsIn(answer: unknown): ResourceType[] {
  const { items = [] } = answer as GroupDiscoveryList;
  return items.flatMap(({ metadata, versions = [] }) =>
    versions.flatMap(({ version, resources = [] }) =>
      resources.flatMap(({ resource: plural, responseKind, scope }) =>
        responseKind?.kind
          ? { group: metadata?.name ?? '', version, kind: responseKind.kind, plural, scope }
          : [],
      ),
    ),
  );
}
