import { clone, isJsonObject, setField, type JsonObject } from '../base/json.ts';
import type { ObjectMeta, Ref } from '../api/object.ts';
import { apiVersionOf, type ResourceType } from '../api/resource.ts';

/** An object on its way to the server. */
export interface Manifest extends JsonObject {
  metadata: Partial<ObjectMeta>;
}

function namespaceFor(
  type: ResourceType,
  name: string | undefined,
  given: string | undefined,
  fallback: string | undefined,
): string | undefined {
  if (type.scope === 'Cluster') return undefined;
  const namespace = given === undefined || given === '' ? fallback : given;
  if (namespace) return namespace;
  throw new Error(`${type.kind} ${name ?? ''} needs a namespace: give one in its ref or its metadata.`);
}

/** Fills in a ref's namespace, or drops it for a kind that has none. */
export function resolveRef(type: ResourceType, ref: Ref, defaultNamespace?: string): Ref {
  const { name, uid, resourceVersion } = ref;
  if (typeof name !== 'string' || name === '')
    throw new TypeError(`A ref to a ${type.kind} needs a name, as in { namespace, name }.`);
  return { namespace: namespaceFor(type, name, ref.namespace, defaultNamespace), name, uid, resourceVersion };
}

/** A copy of a user's body with its identity filled in. A name is not defaulted beside a `generateName`. */
export function manifestOf(type: ResourceType, body: object, defaults?: Ref): Manifest {
  const copy = clone(body) as Partial<Manifest>;
  const { managedFields: _managedFields, namespace: given, ...metadata } = copy.metadata ?? {};
  const name = metadata.name ?? (metadata.generateName === undefined ? defaults?.name : undefined);
  if (name === undefined && metadata.generateName === undefined)
    throw new Error(`A ${type.kind} needs metadata.name, or metadata.generateName.`);
  const namespace = namespaceFor(type, name, given, defaults?.namespace);
  const manifest = {
    ...copy,
    apiVersion: apiVersionOf(type),
    kind: type.kind,
    metadata: {
      ...metadata,
      ...(name !== undefined && { name }),
      ...(namespace !== undefined && { namespace }),
    },
  };
  return type.group === '' && type.plural === 'secrets' ? withoutStringData(manifest) : manifest;
}

/** The server never hands `stringData` back, so drift in it would go unseen, and a key that is dropped would stay. */
function withoutStringData({ stringData, ...secret }: Manifest): Manifest {
  if (!isJsonObject(stringData)) return secret;
  const data = { ...(secret.data as JsonObject | undefined) };
  for (const [key, text] of Object.entries(stringData)) {
    if (typeof text !== 'string') throw new TypeError(`A Secret's stringData.${key} must be a string.`);
    setField(
      data,
      key,
      btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join('')),
    );
  }
  return { ...secret, data };
}
