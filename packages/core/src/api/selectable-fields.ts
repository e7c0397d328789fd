import type { KubeObject } from './object.ts';
import { groupIn } from './resource-type.ts';

// The fields by which the API server selects built-in kinds. Most are paths in the object, and some are not.

type ReadField = (object: KubeObject) => string;

/** The text of the string, number or boolean at a dotted path. */
export function textAt(object: KubeObject, path: string): string | undefined {
  let value: unknown = object;
  for (const part of path.split('.')) value = (value as Record<string, unknown> | null | undefined)?.[part];
  return ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : undefined;
}

/** `zero` is what the server compares when the object leaves the field out. */
function at(path: string, zero = ''): ReadField {
  return (object) => textAt(object, path) ?? zero;
}

function fields(
  paths: readonly string[],
  others: Readonly<Record<string, ReadField>> = {},
): Map<string, ReadField> {
  return new Map([...paths.map((path) => [path, at(path)] as const), ...Object.entries(others)]);
}

const REFERENCE = ['kind', 'namespace', 'name', 'uid', 'apiVersion', 'resourceVersion', 'fieldPath'];
const REPLICAS = fields([], { 'status.replicas': at('status.replicas', '0') });

export const METADATA_FIELDS: ReadonlyMap<string, ReadField> = fields([
  'metadata.name',
  'metadata.namespace',
]);

/** By group and kind. */
const BUILT_IN = new Map<string, ReadonlyMap<string, ReadField>>(
  Object.entries({
    '/Pod': fields(
      [
        ...['spec.nodeName', 'spec.restartPolicy', 'spec.schedulerName', 'spec.serviceAccountName'],
        ...['status.phase', 'status.podIP', 'status.podIPs', 'status.nominatedNodeName'],
      ],
      { 'spec.hostNetwork': at('spec.hostNetwork', 'false'), 'spec.host': at('spec.nodeName') },
    ),
    '/Event': fields(
      [...REFERENCE.map((name) => `involvedObject.${name}`), 'reason', 'reportingComponent', 'type'],
      {
        source: (event) => at('source.component')(event) || at('reportingComponent')(event),
      },
    ),
    '/Namespace': fields(['status.phase']),
    '/Node': fields([], { 'spec.unschedulable': at('spec.unschedulable', 'false') }),
    '/ReplicationController': REPLICAS,
    '/Secret': fields(['type']),
    '/Service': fields(['spec.clusterIP', 'spec.type']),
    'apps/ReplicaSet': REPLICAS,
    'batch/Job': fields([], { 'status.successful': at('status.succeeded', '0') }),
    'certificates.k8s.io/CertificateSigningRequest': fields(['spec.signerName']),
    'events.k8s.io/Event': fields([
      ...REFERENCE.map((name) => `regarding.${name}`),
      ...['reason', 'reportingController', 'type'],
    ]),
    'resource.k8s.io/ResourceSlice': fields(['spec.nodeName', 'spec.driver']),
  }),
);

const NONE = new Map<string, ReadField>();

/** A built-in kind's fields beyond its name and namespace. `undefined` for a kind that may be a custom resource. */
export function builtInFieldsOf(
  apiVersion: string,
  kind: string,
): ReadonlyMap<string, ReadField> | undefined {
  const group = groupIn(apiVersion);
  return BUILT_IN.get(`${group}/${kind}`) ?? (group.includes('.') ? undefined : NONE);
}
