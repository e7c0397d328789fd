import { isConflict, watch, type Context } from 'kubeactor';
import { ConfigMap } from 'kubeactor/kinds';
import { Website } from './website.ts';

/**
 * The ConfigMap that maps each host to a Service, as `namespace/name`. No Website owns it. Each applies only its
 * own entry, under a field manager of its own, so the server merges them and drops an entry that is left out.
 */
export const ROUTES = { namespace: 'default', name: 'website-routes' };

const serviceOf = ({ metadata }: Website): string => `${metadata.namespace}/${metadata.name}`;

/** Wakes the Websites that lack their route: it was edited or deleted, or their host may have come free. */
export const watchRoutes = watch(ConfigMap, ({ metadata }, { get, list }) => {
  if (metadata.namespace !== ROUTES.namespace || metadata.name !== ROUTES.name) return [];
  const routes = get(ConfigMap, ROUTES)?.data;
  return list(Website)
    .filter((site) => routes?.[site.spec.host] !== serviceOf(site))
    .map((site) => ({ namespace: site.metadata.namespace, name: site.metadata.name }));
});

/** Routes the Website's host, in place of any that it had before. Resolves to false if another holds the host. */
export async function claimRoute(site: Website, ctx: Context<Website>): Promise<boolean> {
  const { host } = site.spec;
  const holder = (await ctx.get(ConfigMap, ROUTES))?.data?.[host];
  const isForeign = holder !== undefined && holder !== serviceOf(site);
  if (isForeign) {
    const sites = await ctx.list(Website);
    if (sites.some((other) => serviceOf(other) === holder && other.spec.host === host)) {
      await releaseRoute(ctx);
      return false;
    }
  }
  try {
    // An entry that no Website stands behind is overwritten. A free host is claimed without force, so that of
    // two Websites that both saw it free, the server lets one win.
    const data = { [host]: serviceOf(site) };
    await ctx.apply(ConfigMap, { metadata: ROUTES, data }, { owned: false, force: isForeign });
    return true;
  } catch (error) {
    if (!isConflict(error)) throw error;
    // The winner's write changes the routes, which wakes this Website again.
    return false;
  }
}

export async function releaseRoute(ctx: Context<Website>): Promise<void> {
  await ctx.apply(ConfigMap, { metadata: ROUTES }, { owned: false });
}
