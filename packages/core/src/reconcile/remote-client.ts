import { ApiError } from '../api/api-error.ts';
import { describeObject, keyOf, type KubeObject, type Ref } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { getField } from '../base/json.ts';
import { manifestOf, resolveRef } from '../client/body.ts';
import type { CallDefaults } from '../client/call-scope.ts';
import type { Caller } from '../client/caller.ts';
import { ClientMethods } from '../client/methods.ts';
import { clientOf } from '../client/plain-client.ts';
import type { OwnedOptions, RemoteClient, RemoteSource } from './context.ts';
import { sharedFieldManager } from './ownership.ts';
import type { PassCaller } from './pass-caller.ts';

const SECRET: Resource = { group: '', version: 'v1', kind: 'Secret', plural: 'secrets', scope: 'Namespaced' };

/** The Secret is tracked, so that a key whose kubeconfig is rotated runs again, and moves to the new connection. */
async function readSecret(
  caller: PassCaller,
  home: ClientMethods,
  ref: Ref,
): Promise<KubeObject | undefined> {
  if (!caller.canTrack) return home.reads.get(SECRET, ref);
  try {
    return await home.reads.get(SECRET, ref, { track: true });
  } catch (error) {
    if (!(error instanceof ApiError && error.code === 403 && error.verb === 'list')) throw error;
    caller.environment.connection.warnOnce(
      `${caller.environment.name} may not watch Secrets in ${ref.namespace ?? ''}, so a rotated kubeconfig is noticed only at a key's next pass. Add { kind: Secret, verbs: ['get', 'watch'] } to its rbac.`,
    );
    return home.reads.get(SECRET, ref);
  }
}

async function kubeconfigOf(caller: PassCaller, home: ClientMethods, ref: Ref, key: string): Promise<string> {
  const secret: (KubeObject & { data?: Record<string, string> }) | undefined = await readSecret(
    caller,
    home,
    ref,
  );
  if (!secret) throw new Error(`Cannot connect to a remote cluster: there is no Secret ${keyOf(ref)}.`);
  const encoded = getField(secret.data ?? {}, key);
  if (typeof encoded === 'string')
    return new TextDecoder().decode(Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt(0)));
  const keys = Object.keys(secret.data ?? {}).join(', ') || 'none';
  throw new Error(
    `Cannot connect to a remote cluster: Secret ${keyOf(ref)} has no key ${JSON.stringify(key)}. Its keys: ${keys}.`,
  );
}

/** Names default to the object's, as at home. Nothing is a child, since a collector deletes what has an unknown owner. */
function remoteDefaults(caller: PassCaller, object: KubeObject): CallDefaults {
  const { metadata } = object;
  const homeUids = [metadata.uid, ...(metadata.ownerReferences ?? []).map(({ uid }) => uid)];
  const refuse = (): never => {
    throw new Error(
      `${describeObject(object)} cannot own an object in another cluster, whose garbage collector would delete it. Leave out the owner reference, and delete the object in finalize.`,
    );
  };
  return {
    extraOptions: ['owned'],
    ref: (kind, ref) => resolveRef(kind, ref, metadata.namespace),
    manifest(kind, body, { owned }: OwnedOptions) {
      if (owned) refuse();
      return manifestOf(kind, body, metadata);
    },
    checkBody({ metadata: given }: Partial<KubeObject>) {
      if (given?.ownerReferences?.some(({ uid }) => homeUids.includes(uid))) refuse();
    },
    applySettings: (
      _kind,
      _manifest,
      { fieldManager = sharedFieldManager(caller.environment.name, caller.key), force },
    ) => ({ fieldManager, force }),
    ownerUid: refuse,
  };
}

/** `ctx.remote`. `object` is the pass's, if it has one. */
export async function remoteClient(
  caller: PassCaller,
  home: ClientMethods,
  object: KubeObject | undefined,
  source: RemoteSource,
): Promise<RemoteClient> {
  if (typeof source !== 'string' && typeof (source as { secret?: unknown } | undefined)?.secret !== 'object')
    throw new TypeError("ctx.remote takes a cluster's name, or { secret: { name }, key }.");
  let name = source as string;
  let kubeconfig: string | undefined;
  if (typeof source !== 'string') {
    const ref = resolveRef(SECRET, { ...source.secret, uid: undefined }, object?.metadata.namespace);
    name = `Secret ${keyOf(ref)}`;
    kubeconfig = await kubeconfigOf(caller, home, ref, source.key ?? 'value');
  }
  const { connection, release } = caller.environment.remotes.acquire(name, kubeconfig);
  caller.onEnd(release);
  const remoteCaller: Caller = {
    group: caller.group.withoutCaches(),
    key: caller.key,
    signal: caller.signal,
    writes: caller.writes,
    details: caller.details,
    assertCanWrite: () => {
      caller.assertCanWrite();
    },
    trackingPass: caller.trackingPass,
  };
  const methods = new ClientMethods(connection, remoteCaller, object && remoteDefaults(caller, object));
  return clientOf(methods, caller.follow) as RemoteClient;
}
