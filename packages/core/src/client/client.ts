import type { KubeObject, Ref } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import type { Query } from '../cache/query.ts';
import type { EventInput } from './event-recorder.ts';
import type { StatusMutator } from './status/mutator.ts';

/** An object of which any part may be left out. */
export type DeepPartial<T> = T extends readonly (infer Item)[]
  ? readonly DeepPartial<Item>[]
  : T extends object
    ? { readonly [Field in keyof T]?: DeepPartial<T[Field]> | undefined }
    : T;

/** A JSON merge patch: `null` removes a field, and a list is replaced whole. */
export type MergePatch<T> = T extends readonly unknown[]
  ? DeepPartial<T>
  : T extends object
    ? { readonly [Field in keyof T]?: MergePatch<T[Field]> | null | undefined }
    : T;

/** What `apply` takes: any part of an object, where `null` removes a field whoever set it. */
export type ApplyBody<T> = T extends readonly (infer Item)[]
  ? readonly ApplyBody<Item>[]
  : T extends object
    ? { readonly [Field in keyof T]?: ApplyBody<T[Field]> | null | undefined }
    : T;

export interface ApplyOptions {
  /** By default the controller's name, followed by `/` and the key on an object that is not owned. */
  readonly fieldManager?: string;
  /** Whether to take fields from other managers. True by default. */
  readonly force?: boolean;
}

export interface DeleteOptions {
  /** `Background` by default. */
  readonly propagation?: 'Background' | 'Foreground' | 'Orphan';
}

/**
 * Reads come from the cache for a watched kind and from the server for any other. They are copies, and
 * include this process's own writes. A write that would change nothing is not sent.
 */
export interface ObjectClient<ApplyExtras = unknown, CreateExtras = unknown, ReadExtras = unknown> {
  /** `undefined` for an object that does not exist. */
  get<T extends KubeObject, View extends KubeObject>(
    kind: Resource<T, View>,
    ref: Ref,
    options?: { readonly live?: boolean } & ReadExtras,
  ): Promise<View | undefined>;
  list<T extends KubeObject, View extends KubeObject>(
    kind: Resource<T, View>,
    query?: Query,
    options?: ReadExtras,
  ): Promise<View[]>;
  /** Finds a kind by discovery. `undefined` if the server does not serve it at that version. */
  resolve(type: {
    readonly apiVersion: string;
    readonly kind: string;
  }): Promise<Resource<KubeObject & Record<string, unknown>> | undefined>;
  /** Whether the server has the kind now. */
  serves(kind: Resource): Promise<boolean>;
  /** Server-side apply. A field that an earlier apply set, and this one leaves out, is removed, and so is one set to `null`. */
  apply<T extends KubeObject>(
    kind: Resource<T, KubeObject>,
    body: NoInfer<ApplyBody<T>>,
    options?: ApplyOptions & ApplyExtras,
  ): Promise<T>;
  create<T extends KubeObject>(
    kind: Resource<T, KubeObject>,
    body: NoInfer<DeepPartial<T>>,
    options?: CreateExtras,
  ): Promise<T>;
  patch<T extends KubeObject>(
    kind: Resource<T, KubeObject>,
    ref: Ref,
    patch: NoInfer<MergePatch<T>>,
  ): Promise<T>;
  /** Resolves to whether it deleted anything: false for an object that was gone, or already on its way out. */
  delete(kind: Resource, ref: Ref, options?: DeleteOptions & CreateExtras): Promise<boolean>;
  /** Writes an object's status, and retries conflicts. The ref's `uid` is a precondition. */
  updateStatus<T extends KubeObject>(
    kind: Resource<T, KubeObject>,
    ref: Ref,
    mutator: NoInfer<StatusMutator<T>>,
  ): Promise<void>;
}

/** `manager.client`. Only a leader may write with it. */
export interface Client extends ObjectClient {
  /** Records a Kubernetes Event on an object. It never waits or fails. */
  event(object: KubeObject, event: EventInput): void;
}
