import { extended } from '../base/json.ts';
import { ApiError } from './api-error.ts';
import type { ListRequest } from './cluster.ts';
import type { KubeObject } from './object.ts';
import type { ListWatch } from './resource.ts';

const PAGE_SIZE = 500;

type OnObject = (object: KubeObject) => void;

/** The server's version now, from a list of at most one object. */
export async function currentVersion(source: ListWatch, request: ListRequest): Promise<string> {
  const page = await source.list({ ...request, limit: 1, metadataOnly: true }, () => undefined);
  return page.resourceVersion;
}

/**
 * Lists the present state, page by page. Resolves to its version. If the pages expire on the way, it calls
 * `restart` to discard what was handed over, and lists again in one piece, which cannot expire.
 */
export async function listPages(
  source: ListWatch,
  request: ListRequest,
  onObject: OnObject,
  restart: () => void,
): Promise<string> {
  const fromFirstPage = async (first: ListRequest): Promise<string> => {
    let page = await source.list(first, onObject);
    while (page.continue) {
      const next = { ...request, limit: PAGE_SIZE, notOlderThan: undefined, continue: page.continue };
      page = await source.list(next, onObject);
    }
    return page.resourceVersion;
  };
  try {
    return await fromFirstPage({ limit: PAGE_SIZE, ...request });
  } catch (error) {
    if (!(error instanceof ApiError && error.code === 410)) throw error;
    restart();
    return fromFirstPage({ ...request, limit: undefined, notOlderThan: undefined });
  }
}

/**
 * As `listPages`, but from the server's watch cache, which is about twice as quick as etcd. A list of one
 * object first gives the version that the cache must have reached. `restart` discards what was handed over.
 */
export async function listQuickly(
  source: ListWatch,
  request: ListRequest,
  onObject: OnObject,
  restart: () => void,
): Promise<string> {
  const probe = await source.list(extended(request, { limit: 1 }), onObject);
  if (!probe.continue) return probe.resourceVersion;
  try {
    restart();
    return await listPages(
      source,
      { ...request, limit: undefined, notOlderThan: probe.resourceVersion },
      onObject,
      restart,
    );
  } catch (error) {
    if (!(error instanceof ApiError) || request.signal?.aborted) throw error;
    restart();
    return listPages(source, request, onObject, restart);
  }
}
