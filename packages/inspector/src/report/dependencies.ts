import type { Relations } from '@kubeactor/core';
import type { Dependency, KeyDetail } from '../api.ts';
import { unreadyCondition } from './health.ts';

const RELATIONS = ['owner', 'tracked', 'children', 'written'] as const;

/** One entry for each object, however many ways the key has to do with it. */
export function dependenciesOf(
  relations: Relations,
): Pick<KeyDetail, 'dependencies' | 'omittedDependencies'> {
  const byName = new Map<string, Dependency>();
  let omittedDependencies = 0;
  for (const relation of RELATIONS) {
    const { first, total } = relations[relation];
    omittedDependencies += total - first.length;
    for (const { object, ...related } of first) {
      const id = JSON.stringify([related.kind, related.name, related.cluster]);
      const earlier = byName.get(id);
      byName.set(id, {
        ...related,
        unready: unreadyCondition(object),
        isDeleting: object?.deletion !== undefined,
        ...earlier,
        relations: [...(earlier?.relations ?? []), relation],
      });
    }
  }
  return { dependencies: [...byName.values()], omittedDependencies };
}
