import type { KubeObject, Ref } from '../api/object.ts';
import type { Resource } from '../api/resource.ts';
import { isJsonObject, type JsonObject } from '../base/json.ts';
import { unknownOptions, warningsOf } from '../base/spelling.ts';
import type { ApplySettings } from './apply.ts';
import { manifestOf, resolveRef, type Manifest } from './body.ts';
import type { Caller } from './caller.ts';
import type { ApplyOptions, WriteOptions } from './client.ts';
import type { Connection } from './connection.ts';
import { asksForDryRun, dryRunOf } from './dry-run.ts';
import { POD } from './pod-streams.ts';

/** What a pass over an object adds to each call: that object's namespace and name, and its ownership of children. */
export interface CallDefaults {
  /** The options that `apply` and `create` take beyond a client's. */
  readonly extraOptions: readonly string[];
  ref(kind: Resource, ref: Ref): Ref;
  manifest(kind: Resource, body: object, options: object): Manifest;
  applySettings(kind: Resource, manifest: Manifest, options: ApplyOptions): ApplySettings;
  /** Sees each body and patch before it is sent, and may refuse it. */
  checkBody?(body: JsonObject): void;
  afterWrite?(kind: Resource, stored: KubeObject, wasGenerated: boolean): void;
  /** Whose children `{ owned: true }` means in a deletion. */
  ownerUid(): string;
}

/** Who calls a client's methods, and on which cluster. It completes and checks the arguments that they all share. */
export class CallScope {
  readonly connection: Connection;
  readonly caller: Caller;
  readonly defaults: CallDefaults | undefined;

  constructor(connection: Connection, caller: Caller, defaults: CallDefaults | undefined) {
    this.connection = connection;
    this.caller = caller;
    this.defaults = defaults;
  }

  ref(kind: Resource, ref: Ref): Ref {
    return this.defaults?.ref(kind, ref) ?? resolveRef(kind, ref);
  }

  /** For the methods that work on Pods alone, and so take no kind as the others do. */
  podRef(method: string, ref: Ref): Ref {
    if (isJsonObject(ref) && 'plural' in ref)
      throw new TypeError(
        `${method} works on Pods alone, and takes no kind. Begin with the Pod's ref, such as { name }.`,
      );
    return this.ref(POD, ref);
  }

  manifest(kind: Resource, body: object, options: object): Manifest {
    const manifest = this.defaults?.manifest(kind, body, options) ?? manifestOf(kind, body);
    this.defaults?.checkBody?.(manifest);
    return manifest;
  }

  /** Warns of an option that is misspelt, in this call or in the kind's definition. */
  checkOptions(method: string, kind: Resource, options?: object, known: readonly string[] = []): void {
    for (const warning of warningsOf(kind)) this.warn(warning);
    if (options)
      for (const warning of unknownOptions(`${method}(${kind.kind})`, options, known)) this.warn(warning);
  }

  /** Checks a write's options, and gives the caller on whose behalf it is made. */
  writerOf(
    method: string,
    kind: Resource,
    options: WriteOptions | undefined,
    known: readonly string[] = [],
  ): Caller {
    const isDryRun = asksForDryRun(method, options);
    this.checkOptions(method, kind, options, options && [...known, 'dryRun']);
    return isDryRun ? dryRunOf(this.caller) : this.caller;
  }

  warn(message: string): void {
    this.connection.warnOnce(message, {
      controller: this.caller.group.fieldManager,
      key: this.caller.key,
    });
  }
}
