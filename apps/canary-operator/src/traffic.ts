import { TerminalError } from 'kubeactor';
import { Service } from 'kubeactor/kinds';
import { z } from 'zod';
import { CANARY_LABEL, releaseOf, type Canary, type CanaryContext } from './canary.ts';

/** Holds the Service's own selector while a canary has the traffic. One write changes both, so it is never lost. */
export const SAVED_SELECTOR = 'example.com/stable-selector';

type Selector = Record<string, string>;

/** The name of the Canary that has the Service's traffic, if one has. */
export const holderOf = (service: Service): string | undefined => service.spec?.selector?.[CANARY_LABEL];

export async function getService(canary: Canary, ctx: CanaryContext): Promise<Service> {
  const { service: name } = releaseOf(canary);
  const service = await ctx.get(Service, { name });
  if (!service) throw new TerminalError(`There is no Service ${name} in this namespace.`);
  if (!service.spec?.selector)
    throw new TerminalError(`Service ${name} has no selector to point at a canary.`);
  return service;
}

/** Resolves to whether it changed the Service. */
export async function pointAtCanary(service: Service, canary: Canary, ctx: CanaryContext): Promise<boolean> {
  const { name } = canary.metadata;
  if (holderOf(service) === name) return false;
  await replaceSelector(service, { [CANARY_LABEL]: name }, JSON.stringify(service.spec?.selector), ctx);
  return true;
}

/** Resolves to whether it changed the Service. A selector that someone else has set meanwhile is kept. */
export async function pointAtStable(canary: Canary, ctx: CanaryContext): Promise<boolean> {
  const service = await ctx.get(Service, { name: releaseOf(canary).service });
  if (!service) return false;
  const holder = holderOf(service);
  if (holder === canary.metadata.name) {
    await replaceSelector(service, savedSelectorOf(service), null, ctx);
    return true;
  }
  if (holder !== undefined || service.metadata.annotations?.[SAVED_SELECTOR] === undefined) return false;
  // The traffic may only just have left the canary, so this counts as a change too.
  await replaceSelector(service, service.spec?.selector ?? {}, null, ctx);
  return true;
}

function savedSelectorOf({ metadata }: Service): Selector {
  try {
    return z.record(z.string(), z.string()).parse(JSON.parse(metadata.annotations?.[SAVED_SELECTOR] ?? ''));
  } catch {
    throw new TerminalError(
      `Service ${metadata.name} has no readable ${SAVED_SELECTOR} annotation. Put its selector back by hand.`,
    );
  }
}

/** The resourceVersion in `metadata` makes sure that, of two Canaries, only one takes the Service. */
async function replaceSelector(
  service: Service,
  selector: Selector,
  saved: string | null,
  ctx: CanaryContext,
): Promise<void> {
  const removals = Object.fromEntries(
    Object.keys(service.spec?.selector ?? {}).map((label) => [label, null]),
  );
  await ctx.patch(Service, service.metadata, {
    metadata: { annotations: { [SAVED_SELECTOR]: saved } },
    spec: { selector: { ...removals, ...selector } },
  });
}
