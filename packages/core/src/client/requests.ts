import type { Query, Search } from '../cache/query.ts';
import type { KubeObject, Ref } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { typed } from '../api/validation.ts';
import type { AnyStatusMutator } from './status/mutator.ts';
import { manifestOf, resolveRef } from './body.ts';
import type { Caller } from './caller.ts';
import type { ApplyOptions, DeleteOptions } from './client.ts';
import { searchFor } from './reader.ts';
import type { Services } from './services.ts';

/**
 * `ObjectClient` with its types erased, for one caller. Its methods are bound when they are first taken,
 * so that they can be destructured, and a pass pays only for those that it uses.
 */
export class Requests {
  protected readonly services: Services;
  protected readonly caller: Caller;

  constructor(services: Services, caller: Caller) {
    this.services = services;
    this.caller = caller;
  }

  get get() {
    return async (
      kind: Resource,
      ref: Ref,
      options?: { readonly live?: boolean },
    ): Promise<KubeObject | undefined> =>
      typed(kind, await this.services.reader.get(this.caller, kind, this.resolve(kind, ref), options?.live));
  }

  get list() {
    return async (kind: Resource, query: Query = {}): Promise<KubeObject[]> =>
      this.search(kind, searchFor(this.caller.group, kind, query, this.services.runtime.logger));
  }

  get apply() {
    return async (kind: Resource, body: object, options: ApplyOptions = {}): Promise<KubeObject> => {
      if (options.fieldManager !== undefined) this.services.fieldManagers.add(options.fieldManager);
      return typed(kind, await this.applyBody(kind, body, options));
    };
  }

  get create() {
    return async (kind: Resource, body: object, options: object = {}): Promise<KubeObject> =>
      typed(kind, await this.createBody(kind, body, options));
  }

  get patch() {
    return async (kind: Resource, ref: Ref, patch: object): Promise<KubeObject> =>
      typed(kind, await this.services.writer.patch(this.caller, kind, this.resolve(kind, ref), patch));
  }

  get delete() {
    return async (kind: Resource, ref: Ref, options?: DeleteOptions): Promise<boolean> =>
      this.services.writer.delete(this.caller, kind, this.resolve(kind, ref), options);
  }

  get updateStatus() {
    return async (kind: Resource, ref: Ref, mutator: AnyStatusMutator): Promise<void> =>
      this.writeStatus(kind, this.resolve(kind, ref), mutator);
  }

  protected async search(kind: Resource, search: Search): Promise<KubeObject[]> {
    const found = await this.services.reader.list(this.caller, kind, search);
    return found.map((object) => typed(kind, object));
  }

  protected resolve(kind: Resource, ref: Ref): Ref {
    return resolveRef(kind, ref);
  }

  protected applyBody(
    kind: Resource,
    body: object,
    { fieldManager = this.caller.group.fieldManager, force }: ApplyOptions,
  ): Promise<KubeObject> {
    return this.services.writer.apply(this.caller, kind, manifestOf(kind, body), { fieldManager, force });
  }

  protected createBody(kind: Resource, body: object, _options: object): Promise<KubeObject> {
    return this.services.writer.create(this.caller, kind, manifestOf(kind, body));
  }

  protected async writeStatus(kind: Resource, ref: Ref, mutator: AnyStatusMutator): Promise<void> {
    this.caller.admit();
    await this.services.statuses.update(this.caller, kind, ref, [mutator]);
  }
}
