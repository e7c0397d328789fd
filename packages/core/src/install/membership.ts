// The marks on a member. These names live in users' clusters, and must never change.
import { controllerOf, describeObject, keyOf, type KubeObject } from '../api/object.ts';
import { groupIn } from '../api/resource.ts';
import { isJsonObject } from '../base/json.ts';
import { appliedFields } from '../client/apply/field-ownership.ts';
import type { Manifest } from '../client/body.ts';
import { nodeAt } from '../client/write/field-set.ts';
import { groupKindOfObject } from './order.ts';

/** ApplySet's own (KEP-3659). */
export const PART_OF = 'applyset.kubernetes.io/part-of';
/** The controller's name, so that one watch selects the members of all its owners, and nothing else. */
export const INSTALLER = 'kubeactor.dev/installer';
const MEMBER = 'kubeactor.dev/member';
/** Left on an object that was spared, so that its owner may have it back without `adopt`. */
const KEPT_FROM = 'kubeactor.dev/kept-from';

/** The value of the annotation `MEMBER`. */
interface Mark {
  readonly owner: string;
  /** Only on a remote cluster, where owners of one name may come from several clusters. */
  readonly uid?: string | undefined;
  /** The member's own, which a copy of it does not have. */
  readonly name: string;
  readonly stage: number;
}

export function jsonIn(text: string | undefined): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text ?? '');
    return isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function markOf({ metadata }: KubeObject): Partial<Mark> | undefined {
  const mark: Partial<Mark> | undefined = jsonIn(metadata.annotations?.[MEMBER]);
  return mark?.name === keyOf(metadata) ? mark : undefined;
}

/** Whether it has the annotation of any owner's member. */
export const hasMark = (object: KubeObject): boolean => markOf(object) !== undefined;

export function stageOf(object: KubeObject): number {
  return Number(markOf(object)?.stage) || 0;
}

/** The text whose hash is an ApplySet's ID. */
export function applySetNameOf({ apiVersion, kind, metadata }: KubeObject): string {
  return [metadata.name, metadata.namespace ?? '', kind, groupIn(apiVersion)].join('.');
}

/** Says which objects on one cluster are one owner's members. */
export class Membership {
  readonly id: string;
  readonly controller: string;
  /** The owner itself, where it is on this cluster. */
  readonly localOwner: KubeObject | undefined;
  readonly #managers: readonly string[];
  readonly #owner: string;
  readonly #uid: string | undefined;

  /** `managers` has the controller's name, and then its earlier ones. */
  constructor(id: string, managers: readonly [string, ...string[]], owner: KubeObject, isRemote: boolean) {
    this.id = id;
    this.controller = managers[0];
    this.localOwner = isRemote ? undefined : owner;
    this.#managers = managers;
    this.#owner = `${groupKindOfObject(owner)} ${keyOf(owner.metadata)}`;
    this.#uid = isRemote ? owner.metadata.uid : undefined;
  }

  get labels(): Record<string, string> {
    return { [PART_OF]: this.id, [INSTALLER]: this.controller };
  }

  mark(body: Manifest, stage: number): void {
    const { metadata } = body;
    const name = keyOf({ namespace: metadata.namespace, name: metadata.name ?? '' });
    const mark: Mark = { owner: this.#owner, uid: this.#uid, name, stage };
    metadata.labels = { ...metadata.labels, ...this.labels };
    metadata.annotations = { ...metadata.annotations, [MEMBER]: JSON.stringify(mark) };
  }

  /** The merge patch that makes a member nobody's. */
  release(wasKept: boolean): object {
    const labels = { [PART_OF]: null, [INSTALLER]: null };
    return { labels, annotations: { [MEMBER]: null, [KEPT_FROM]: wasKept ? this.#owner : null } };
  }

  /** Whether we may delete it. People and controllers copy labels, so it must also be one that we applied. */
  has(object: KubeObject): boolean {
    return object.metadata.labels?.[PART_OF] === this.id && this.#wasApplied(object);
  }

  lacksOnlyLabel(object: KubeObject): boolean {
    return object.metadata.labels?.[PART_OF] === undefined && this.#wasApplied(object);
  }

  /**
   * Whether managedFields show that the controller itself gave it this owner's label. On a remote cluster that
   * proves nothing, since an owner of the same name in another cluster has the same label.
   */
  hasAppliedLabel(object: KubeObject): boolean {
    return (
      this.localOwner !== undefined &&
      object.metadata.labels?.[PART_OF] === this.id &&
      nodeAt(appliedFields(object, this.controller), ['f:metadata', 'f:labels', `f:${PART_OF}`]) !== undefined
    );
  }

  /** Throws unless an object that exists may be written as a member. */
  assertMayWrite(object: KubeObject, adopt: boolean): void {
    if (this.#isMarked(object)) return;
    const refuse = (problem: string, cure: string): never => {
      throw new Error(`${describeObject(object)} ${problem}, so ${this.#owner} leaves it alone. ${cure}.`);
    };
    const { labels, annotations } = object.metadata;
    const [mark, controller] = [markOf(object), controllerOf(object)];
    const rename = 'Give it another name, or take it out of the manifests';
    if (mark && mark.owner !== this.#owner) refuse(`is a member of ${String(mark.owner)}`, rename);
    if ((labels?.[PART_OF] ?? this.id) !== this.id) refuse(`is part of ${labels?.[PART_OF]}`, rename);
    // A child from `ctx.apply` is the owner's already.
    if (controller && controller.uid === this.localOwner?.metadata.uid) return;
    if (controller) refuse(`is controlled by ${controller.kind} ${controller.name}`, rename);
    if (adopt || annotations?.[KEPT_FROM] === this.#owner) return;
    const problem = mark ? 'was installed by another owner of that name' : "exists and is nobody's member";
    refuse(problem, 'Pass { adopt: true } to take it over');
  }

  #wasApplied(object: KubeObject): boolean {
    return this.#isMarked(object) && this.#managers.some((manager) => appliedFields(object, manager));
  }

  #isMarked(object: KubeObject): boolean {
    const mark = markOf(object);
    return mark?.owner === this.#owner && mark.uid === this.#uid;
  }
}

export function isMarkedToKeep({ metadata: { annotations = {} } }: KubeObject | Manifest): boolean {
  return (
    annotations['kubeactor.dev/keep']?.trim().toLowerCase() === 'true' ||
    annotations['helm.sh/resource-policy']?.trim().toLowerCase() === 'keep'
  );
}
