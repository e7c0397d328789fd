import { keyOf, type KubeObject } from '../api/object.ts';
import { groupIn, versionIn, type ResourceType } from '../api/resource.ts';
import { isJsonObject, valueAt, type JsonObject } from '../base/json.ts';
import { refusal, type Document } from './documents.ts';
import type { InstalledObject, Installs } from './options.ts';
import { CRD, groupKindOf, groupKindOfObject, mayBeCustom, NAMESPACE, rankOf } from './order.ts';
import type { Site } from './site.ts';

/** An object that an installation is to have, and how far this reconcile has come with it. */
export class Member {
  readonly document: Document;
  readonly groupKind: string;
  /** Absent while the cluster has no such kind. */
  type: ResourceType | undefined;
  /** The member that defines its kind, if one does. */
  definition: Member | undefined;
  stage: number;
  /** As the server has it. Absent until it has been applied. */
  live: KubeObject | undefined;
  state: Pick<InstalledObject, 'status' | 'message'> = {
    status: 'Waiting',
    message: 'It waits for an earlier stage',
  };
  readonly #defaultNamespace: string | undefined;

  constructor(document: Document, defaultNamespace: string | undefined) {
    this.document = document;
    this.groupKind = groupKindOfObject(document.object);
    this.stage = document.stage;
    this.#defaultNamespace = defaultNamespace;
  }

  get name(): string {
    return this.document.object.metadata.name;
  }

  get namespace(): string | undefined {
    if (this.type?.scope === 'Cluster') return undefined;
    return this.document.object.metadata.namespace || this.#defaultNamespace;
  }

  /** The same at every API version. */
  get identity(): string {
    return `${this.groupKind} ${keyOf(this)}`;
  }

  get rank(): number {
    return rankOf(this.document.object, this.stage);
  }

  get description(): string {
    return `${this.document.object.kind} ${keyOf(this)}`;
  }

  get report(): InstalledObject {
    const { apiVersion, kind } = this.document.object;
    return { apiVersion, kind, namespace: this.namespace, name: this.name, ...this.state };
  }
}

const specOf = (crd: Member, ...path: string[]): unknown => valueAt(crd.document.object, ['spec', ...path]);

/** The member's kind as a CRD beside it defines it, which discovery knows only some time after that is written. */
function typeDefinedBy(crd: Member, { document, description }: Member): ResourceType {
  const { apiVersion, kind } = document.object;
  const version = versionIn(apiVersion);
  const versions = specOf(crd, 'versions');
  const isServed = (each: JsonObject): boolean => each.name === version && each.served !== false;
  if (!Array.isArray(versions) || !versions.filter(isJsonObject).some(isServed))
    throw refusal(
      `${description}, at ${document.where}, has the version ${version}, which its CRD does not serve.`,
    );
  const scope = specOf(crd, 'scope') === 'Cluster' ? 'Cluster' : 'Namespaced';
  return { group: groupIn(apiVersion), version, kind, plural: String(specOf(crd, 'names', 'plural')), scope };
}

/** Refuses the whole set if it has a member twice, or one with no place to go. */
export function checkIdentities(members: readonly Member[]): void {
  const seen = new Map<string, Member>();
  for (const member of members) {
    const { description, document, identity } = member;
    if (member.type?.scope === 'Namespaced' && !member.namespace)
      throw refusal(
        `${description}, at ${document.where}, needs a namespace. Give one there, or as an option.`,
      );
    const twin = seen.get(identity);
    if (twin)
      throw refusal(`${description} stands twice, at ${twin.document.where} and at ${document.where}.`);
    seen.set(identity, member);
  }
}

/** Finds each document's kind, and moves a Namespace or a CRD up to the first stage that needs it. It writes nothing. */
export async function membersOf(
  documents: readonly Document[],
  site: Site,
  installs: Installs,
  namespace: string | undefined,
): Promise<Member[]> {
  const members = documents.map((document) => new Member(document, namespace));
  const allowed = installs === 'any' ? undefined : new Set(installs.map(groupKindOf));
  const [definitions, namespaces] = [new Map<string, Member>(), new Map<string | undefined, Member>()];
  for (const member of members) {
    const { groupKind, description, document } = member;
    if (allowed?.has(groupKind) === false)
      throw refusal(
        `${description}, at ${document.where}, is a ${groupKind}, which is not in the controller's installs.`,
      );
    if (groupKind === NAMESPACE) namespaces.set(member.name, member);
    if (groupKind === CRD)
      definitions.set(
        `${String(specOf(member, 'names', 'kind'))}.${String(specOf(member, 'group'))}`,
        member,
      );
  }
  for (const member of members) {
    const { apiVersion, kind } = member.document.object;
    const definition = (member.definition = definitions.get(member.groupKind));
    member.type = definition ? typeDefinedBy(definition, member) : await site.resolve(apiVersion, kind);
    if (!member.type && !mayBeCustom(groupIn(apiVersion)))
      throw refusal(
        `the cluster has no kind ${kind} in ${apiVersion}, which is at ${member.document.where}.`,
      );
    for (const needed of [definition, namespaces.get(member.namespace)])
      if (needed) needed.stage = Math.min(needed.stage, member.stage);
  }
  checkIdentities(members);
  return members;
}
