import type { ManagerSnapshot } from '@kubeactor/core';

export interface SnapshotPage extends ManagerSnapshot {
  /** Keys are counted through the controllers in order. `next` is the offset of the next page, if there is one. */
  readonly page: { readonly offset: number; readonly total: number; readonly next?: number };
}

/** Every page has all the controllers, watches and leadership, and its share of the keys. */
export function pageOf(snapshot: ManagerSnapshot, offset: number, limit: number): SnapshotPage {
  const end = offset + limit;
  let total = 0;
  const controllers = Object.entries(snapshot.controllers).map(([name, controller]) => {
    const keys = Object.entries(controller.keys);
    const share = keys.slice(Math.max(0, offset - total), Math.max(0, end - total));
    total += keys.length;
    return [name, { ...controller, keys: Object.fromEntries(share) }] as const;
  });
  return {
    ...snapshot,
    controllers: Object.fromEntries(controllers),
    page: { offset, total, ...(end < total && { next: end }) },
  };
}
