import {
  admissionOf,
  convertingVersions,
  crdWithoutConversion,
  isNotFound,
  qualifiedName,
  toCrd,
  type CrdManifest,
  type Logger,
  type Resource,
} from '@kubeactor/core';
import { CustomResourceDefinition } from '@kubeactor/core/kinds';
import type { ManagerOptions } from '@kubeactor/node';
import { convertingKindsOf, crdsOf, type Operator } from '../module/operator.ts';
import type { Stage } from './stage.ts';

/** Once code has had a webhook, later code gets a server too, which removes the configurations that are left. */
const stagesWithWebhooks = new WeakSet<Stage>();

const urlOf = (port: number): string => `https://127.0.0.1:${port}`;

/** The hub alone, which needs no conversion. */
function hubOnly(kind: Resource): CrdManifest {
  if (convertingVersions(kind).length === 0) return toCrd(kind);
  const definition = { ...kind.definition, versions: undefined, versionOrder: undefined, storage: undefined };
  return toCrd({ ...kind, definition });
}

async function hasOtherVersions({ cluster }: Stage, kind: Resource): Promise<boolean> {
  try {
    const { object } = await cluster.request({
      verb: 'get',
      type: CustomResourceDefinition,
      name: qualifiedName(kind),
    });
    return (object as CustomResourceDefinition).spec.versions.some(({ name }) => name !== kind.version);
  } catch (error) {
    if (isNotFound(error)) return false;
    throw error;
  }
}

/** The CRDs to install on a stage. Someone else's cluster cannot reach this machine, so it gets no conversion. */
export async function crdsFor(stage: Stage, operator: Operator, logger: Logger): Promise<CrdManifest[]> {
  const { define, webhookPort } = stage;
  if (define) return crdsOf(operator, crdWithoutConversion);
  if (webhookPort) return crdsOf(operator, (kind) => toCrd(kind, { webhook: { url: urlOf(webhookPort) } }));
  const spared = new Set<string>();
  for (const kind of convertingKindsOf(operator)) {
    const isSpared = await hasOtherVersions(stage, kind);
    if (isSpared) spared.add(qualifiedName(kind));
    const outcome = isSpared ? 'its CRD is left as it is' : `only ${kind.version} is installed`;
    logger.warn(
      `Under --kubeconfig no conversion webhook is registered for ${kind.kind}, so ${outcome}. Try --real.`,
    );
  }
  return crdsOf(operator, hubOnly).filter(({ metadata }) => !spared.has(metadata.name));
}

/** The controllers to run on a stage, and the options that serve their webhooks. */
export function managerOptionsFor(stage: Stage, operator: Operator, logger: Logger): ManagerOptions {
  const { controllers, admissions } = operator;
  const { admitWith, webhookPort } = stage;
  if (admitWith) return { controllers };
  if (webhookPort) {
    if (admissions.length + convertingKindsOf(operator).length > 0) stagesWithWebhooks.add(stage);
    if (!stagesWithWebhooks.has(stage)) return { controllers };
    // One name for every reload, so that each replaces the configurations of the last.
    const address = { webhookBindAddress: `127.0.0.1:${webhookPort}`, webhookUrl: urlOf(webhookPort) };
    return { controllers, ...address, leaderElectResourceName: 'kubeactor-dev' };
  }
  if (admissions.length > 0) {
    const names = admissions.map(({ name }) => name).join(', ');
    logger.warn(
      `Under --kubeconfig no admission webhook is registered, so these check nothing: ${names}. Try --real.`,
    );
  }
  return { controllers: controllers.filter((controller) => !admissionOf(controller)) };
}
