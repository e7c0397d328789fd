import { isTrimmed } from '../api/cached.ts';
import type { ExecOptions, ExecResult } from '../api/cluster.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import { isReview, type Resource } from '../api/resource.ts';
import { typedWhenReady, untrimmed } from '../api/validation.ts';
import { clone, isEqual, isJsonObject, applyMergePatch, type JsonObject } from '../base/json.ts';
import { refuseUnknown } from '../base/spelling.ts';
import { Apply } from './apply.ts';
import { bodyOf, checkJson, type Manifest } from './body.ts';
import type { CallScope } from './call-scope.ts';
import type { Caller } from './caller.ts';
import type {
  ApplyOptions,
  DeleteOptions,
  DeleteQuery,
  EvictionOutcome,
  JsonPatch,
  PatchType,
  SubresourceOptions,
  WriteOptions,
} from './client.ts';
import { deleteAll } from './delete-all.ts';
import { metadataWrittenBy, patchTypeOf } from './patch-types.ts';
import { exec, POD } from './pod-streams.ts';
import { statusOf, type AnyStatusMutator } from './status/mutator.ts';
import { evict, scale, subresource } from './subresources.ts';
import { create, patch, remove, typedPatch, update } from './write-verbs.ts';

/** A client's writes, with their types erased. Each checks its arguments, and hands them to its verb. */
export class WriteMethods {
  readonly #scope: CallScope;

  constructor(scope: CallScope) {
    this.#scope = scope;
  }

  async apply(kind: Resource, body: object, options: ApplyOptions = {}): Promise<KubeObject> {
    const known = ['fieldManager', 'force', ...(this.#scope.defaults?.extraOptions ?? [])];
    const caller = this.#scope.writerOf('apply', kind, options, known);
    const { fieldManager = caller.group.fieldManager, force } = options;
    if (!caller.isDryRun) this.#scope.connection.fieldManagers.add(fieldManager);
    const manifest = this.#scope.manifest(kind, body, options);
    const settings = this.#scope.defaults?.applySettings(kind, manifest, options) ?? { fieldManager, force };
    const stored = await new Apply(this.#scope.connection, caller, kind, manifest, settings).run();
    return this.#answer('apply', caller, kind, manifest, stored);
  }

  async create(kind: Resource, body: object, options: WriteOptions = {}): Promise<KubeObject> {
    const caller = this.#scope.writerOf('create', kind, options, this.#scope.defaults?.extraOptions);
    const manifest = this.#scope.manifest(kind, body, options);
    const stored = await create(this.#scope.connection, caller, kind, manifest);
    return this.#answer('create', caller, kind, manifest, stored);
  }

  async update(kind: Resource, object: Partial<KubeObject>, options?: WriteOptions): Promise<KubeObject> {
    const caller = this.#scope.writerOf('update', kind, options);
    if (isTrimmed(kind.cache))
      throw new TypeError(`update(${kind.kind}) would erase what this cached kind leaves out. Use patch.`);
    if (!object.metadata?.resourceVersion)
      throw new TypeError(`update(${kind.kind}) needs an object that was read, with its resourceVersion.`);
    const ref = this.#scope.ref(kind, object.metadata);
    // The object keeps the owners that it has.
    const body = this.#scope.manifest(kind, object, { dryRun: caller.isDryRun, owned: false });
    return this.#answer(
      'update',
      caller,
      kind,
      body,
      await update(this.#scope.connection, caller, kind, ref, body),
    );
  }

  async patch(
    kind: Resource,
    given: Ref,
    changes: object,
    options?: WriteOptions & { readonly type?: PatchType },
  ): Promise<KubeObject> {
    const caller = this.#scope.writerOf('patch', kind, options, ['type']);
    const patchType = patchTypeOf(kind, changes, options?.type);
    const ref = this.#scope.ref(kind, given);
    if (patchType === 'json') {
      checkJson(kind, changes);
      const steps = clone(changes) as JsonPatch;
      for (const part of metadataWrittenBy(steps)) this.#scope.defaults?.checkBody?.(part);
      const stored = await typedPatch(this.#scope.connection, caller, kind, ref, steps, patchType);
      return this.#answer('patch', caller, kind, {}, stored);
    }
    const body = bodyOf(kind, changes);
    this.#scope.defaults?.checkBody?.(body);
    const stored = await (patchType
      ? typedPatch(this.#scope.connection, caller, kind, ref, body, patchType)
      : patch(this.#scope.connection, caller, kind, ref, body));
    return this.#answer('patch', caller, kind, body, stored);
  }

  async delete(
    kind: Resource,
    ref: Ref,
    options?: DeleteOptions & WriteOptions & { readonly owned?: boolean },
  ): Promise<boolean> {
    const caller = this.#scope.writerOf('delete', kind, options, ['propagation', 'owned']);
    if (options?.owned && !this.#scope.defaults)
      throw new TypeError(
        `delete(${kind.kind}) takes { owned: true } only in a pass over an object, which is the owner.`,
      );
    const ownerUid = options?.owned ? this.#scope.defaults?.ownerUid() : undefined;
    return remove(this.#scope.connection, caller, kind, this.#scope.ref(kind, ref), {
      propagation: options?.propagation,
      ownerUid,
    });
  }

  async deleteAll(
    kind: Resource,
    query: DeleteQuery = {},
    options: DeleteOptions & WriteOptions = {},
  ): Promise<number> {
    refuseUnknown(`deleteAll(${kind.kind})`, options, ['propagation', 'dryRun']);
    const caller = this.#scope.writerOf('deleteAll', kind, options, ['propagation']);
    return deleteAll(this.#scope.connection, caller, kind, query, options);
  }

  async updateStatus(
    kind: Resource,
    given: Ref,
    mutator: AnyStatusMutator,
    options?: WriteOptions,
  ): Promise<void> {
    const caller = this.#scope.writerOf('updateStatus', kind, options);
    const ref = this.#scope.ref(kind, given);
    caller.assertCanWrite();
    await this.#scope.connection.statuses.update(caller, kind, ref, [mutator]);
  }

  async scale(kind: Resource, ref: Ref, replicas: number, options?: WriteOptions): Promise<void> {
    const caller = this.#scope.writerOf('scale', kind, options);
    return scale(this.#scope.connection, caller, kind, this.#scope.ref(kind, ref), replicas);
  }

  async evict(ref: Ref, options?: WriteOptions): Promise<EvictionOutcome> {
    const pod = this.#scope.podRef('evict', ref);
    return evict(this.#scope.connection, this.#scope.writerOf('evict', POD, options), pod);
  }

  async exec(ref: Ref, command: readonly string[], options: ExecOptions = {}): Promise<ExecResult> {
    const pod = this.#scope.podRef('exec', ref);
    refuseUnknown('exec', options, ['container', 'stdin']);
    return exec(this.#scope.connection, this.#scope.caller, pod, command, options);
  }

  async subresource(
    kind: Resource,
    ref: Ref,
    name: string,
    options: SubresourceOptions = {},
  ): Promise<unknown> {
    const caller = this.#scope.writerOf('subresource', kind, options, ['method', 'body', 'type']);
    return subresource(this.#scope.connection, caller, kind, this.#scope.ref(kind, ref), name, options);
  }

  #answer(
    method: string,
    caller: Caller,
    kind: Resource,
    sent: JsonObject,
    stored: KubeObject,
  ): KubeObject | Promise<KubeObject> {
    const status = statusOf(stored);
    if (
      isJsonObject(sent.status) &&
      !isReview(kind) &&
      !isEqual(applyMergePatch(status, sent.status), status)
    ) {
      this.#scope.warn(
        `${method}(${kind.kind}) was given a status, which the server ignores there. Write it with updateStatus, or with setStatus for a pass's own object.`,
      );
    }
    if (!caller.isDryRun)
      this.#scope.defaults?.afterWrite?.(
        kind,
        stored,
        method === 'create' && !(sent as Manifest).metadata.name,
      );
    return typedWhenReady(untrimmed(kind), stored);
  }
}
