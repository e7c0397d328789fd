import { controllerOf, describeObject, type KubeObject, type Ref } from '../api/object.ts';
import { isSameType, type Resource } from '../api/resource.ts';
import type { Cache } from '../cache/cache.ts';
import type { ApplySettings } from '../client/apply.ts';
import { manifestOf, resolveRef, type Manifest } from '../client/body.ts';
import type { ApplyOptions } from '../client/client.ts';
import { appliedFields } from '../client/field-ownership.ts';
import type { CallDefaults } from '../client/methods.ts';
import type { AdoptOptions, OwnedOptions } from './context.ts';
import type { ObjectOptions } from './object-options.ts';
import { notAdoptedError, relationOf, setOwner, sharedFieldManager, withoutOwner } from './ownership.ts';
import type { PassCaller } from './pass-calls.ts';

/** Whether the server still has the object, and it is not being deleted unless it already was. */
export async function isStillThere(
  caller: PassCaller,
  kind: Resource,
  { metadata }: KubeObject,
): Promise<boolean> {
  // A kind with a source of its own may not be on the server at all.
  if (kind.cache?.listWatch) return true;
  const live = (await caller.environment.connection.reader.live(caller, kind, metadata))?.metadata;
  return live?.uid === metadata.uid && live.deletionTimestamp === metadata.deletionTimestamp;
}

/** Fills in a pass's calls from its object, and makes children of what it writes. */
export class ObjectDefaults implements CallDefaults {
  readonly extraOptions = ['owned', 'adopt'];
  /** Set once the server has said that the object is gone or being deleted, which its watch has yet to. */
  isOwnerGone = false;
  readonly #caller: PassCaller;
  readonly #options: ObjectOptions;
  readonly #ownCache: Cache;
  /** The engine's own view of the object, which user code cannot reach. */
  readonly #owner: KubeObject;

  constructor(caller: PassCaller, options: ObjectOptions, ownCache: Cache, owner: KubeObject) {
    this.#caller = caller;
    this.#options = options;
    this.#ownCache = ownCache;
    this.#owner = owner;
  }

  /** A ref to the pass's own object gets its UID, so that no write reaches a later object of that name. */
  ref(kind: Resource, given: Ref): Ref {
    const ref = resolveRef(kind, given, this.#owner.metadata.namespace);
    return this.#isSelf(kind, ref) ? { ...ref, uid: ref.uid ?? this.#owner.metadata.uid } : ref;
  }

  manifest(kind: Resource, body: object, options: OwnedOptions): Manifest {
    const { metadata } = this.#owner;
    const manifest = manifestOf(kind, body, metadata);
    if (!this.#isOwned(kind, manifest, options)) return manifest;
    // This process has deleted the owner, though the watch has yet to say so.
    if (this.#ownCache.reflectorFor(metadata.namespace)?.store.awaitsDeletion(metadata.uid))
      this.#caller.pass.abort('removed');
    setOwner(manifest, kind, this.#owner);
    return manifest;
  }

  applySettings(kind: Resource, manifest: Manifest, options: ApplyOptions & AdoptOptions): ApplySettings {
    const { name } = this.#caller.environment;
    const isOwned = this.#isOwned(kind, manifest, options);
    const {
      fieldManager = isOwned ? name : sharedFieldManager(name, this.#caller.key),
      force,
      adopt = false,
    } = options;
    if (this.#isSelf(kind, manifest.metadata)) manifest.metadata.uid ??= this.#owner.metadata.uid;
    if (!isOwned) return { fieldManager, force };
    const claim = (child: KubeObject): Manifest | Promise<Manifest> =>
      relationOf(child, this.#owner, this.#options.kind) === 'ours'
        ? manifest
        : this.#takeOver(child, manifest, fieldManager, adopt);
    return { fieldManager, force, claim, formerManagers: this.#options.formerManagers };
  }

  /** Warns of a child that the controller's cache will never show. */
  afterWrite(kind: Resource, stored: KubeObject): void {
    if (controllerOf(stored)?.uid !== this.#owner.metadata.uid) return;
    const { name: controller, group, connection } = this.#caller.environment;
    const caches = group.caches.filter(
      (cache) => isSameType(cache.kind, kind) && this.#options.owns?.some((owned) => cache.serves(owned)),
    );
    const { namespace } = stored.metadata;
    const [first] = caches;
    if (!first || caches.some((cache) => cache.reflectorFor(namespace) && cache.selects(stored))) return;
    const { labelSelector, fieldSelector } = first.kind.cache ?? {};
    const why = first.reflectorFor(namespace)
      ? `does not match ${[labelSelector, fieldSelector].filter(Boolean).join(' ')}, the selector in owns. Make it match`
      : 'is outside the namespaces that are watched. Watch its namespace';
    connection.warnOnce(
      `The child ${describeObject(stored)} ${why}, or ctx.owned will not find it and its changes will wake nothing.`,
      { controller, key: this.#caller.key },
    );
  }

  /**
   * A child may have lost its reference because its owner was deleted with `--cascade=orphan`, or gone to that
   * owner's successor, and this pass's object may be older than that. Putting the reference back would have the
   * garbage collector delete the child, so the server is asked about the owner first.
   */
  async #takeOver(
    child: KubeObject,
    manifest: Manifest,
    fieldManager: string,
    adopt: boolean,
  ): Promise<Manifest> {
    const owner = this.#owner;
    const mayTake = adopt || controllerOf(child) !== undefined;
    if (!mayTake && !appliedFields(child, fieldManager)) throw notAdoptedError(child, owner);
    if (!(await isStillThere(this.#caller, this.#options.kind, owner))) {
      this.isOwnerGone = true;
      this.#caller.pass.abort('removed');
      this.#caller.assertCanWrite();
    }
    if (owner.metadata.deletionTimestamp && !controllerOf(child)) return withoutOwner(manifest, owner);
    if (!mayTake) throw notAdoptedError(child, owner);
    return manifest;
  }

  #isOwned(kind: Resource, { metadata }: Manifest, { owned }: OwnedOptions): boolean {
    const { owns = [] } = this.#options;
    return owned ?? (owns.some((child) => isSameType(child, kind)) && !this.#isSelf(kind, metadata));
  }

  #isSelf(kind: Resource, { namespace, name }: Partial<Ref>): boolean {
    const { metadata } = this.#owner;
    const own = this.#options.kind;
    return (
      kind.plural === own.plural &&
      kind.group === own.group &&
      name === metadata.name &&
      namespace === metadata.namespace
    );
  }
}
