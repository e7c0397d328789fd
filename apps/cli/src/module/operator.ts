import {
  admissionOf,
  convertingVersions,
  definitionOf,
  isEqual,
  qualifiedName,
  toCrd,
  watchedKinds,
  type Admission,
  type Controller,
  type CrdManifest,
  type Definition,
  type Permission,
  type Resource,
} from '@kubeactor/core';
import type { RunOptions } from '@kubeactor/node';
import { checkPermissions } from '@kubeactor/testing/rbac';

/** What a MODULE declares. */
export interface Operator {
  readonly controllers: readonly Controller[];
  /** Of the controllers that are no admissions. */
  readonly definitions: readonly Definition[];
  readonly admissions: readonly Admission[];
  /** Its controllers' `rbac`, and its own export of that name, for code that runs outside any controller. */
  readonly permissions: readonly Permission[];
  /** Its export of that name, which is what its main program gives to `run`. */
  readonly setup: RunOptions['setup'];
}

const EXAMPLE = 'as in `export default [myController]`';

function refuseTwins(what: string, list: readonly { readonly name: string }[]): void {
  const twin = list.find(({ name }, at) => list.findIndex((other) => other.name === name) < at);
  if (twin) throw new Error(`two ${what} are named ${twin.name}. Give one of them another name.`);
}

export function operatorOf(exports: Partial<Record<'default' | 'rbac' | 'setup', unknown>>): Operator {
  if (!Array.isArray(exports.default)) {
    throw new Error(`its default export must be an array of controllers, ${EXAMPLE}.`);
  }
  const controllers = exports.default as Controller[];
  const setup = typeof exports.setup === 'function' ? (exports.setup as Operator['setup']) : undefined;
  if (controllers.length === 0 && exports.rbac === undefined && !setup) {
    throw new Error(`its default export is empty. List the controllers, ${EXAMPLE}.`);
  }
  const all = controllers.map(definitionOf);
  const admissions = controllers.flatMap((controller) => admissionOf(controller) ?? []);
  const definitions = controllers.filter((controller) => !admissionOf(controller)).map(definitionOf);
  refuseTwins('controllers', definitions);
  refuseTwins('admissions', admissions);
  const permissions = [
    ...all.flatMap(({ name, rbac }) => checkPermissions(rbac, `controller ${name}'s rbac`)),
    ...checkPermissions(exports.rbac, 'the exported rbac'),
  ];
  return { controllers, definitions, admissions, permissions, setup };
}

/** Every kind that the operator names, with repeats, but for those that its controllers can run without. */
export function kindsOf({ definitions, admissions, permissions }: Operator): Resource[] {
  const watched = definitions.flatMap(watchedKinds);
  const required = new Set(watched.filter(({ optional }) => !optional).map(qualifiedName));
  const named: Resource[] = [...watched, ...[...admissions, ...permissions].map(({ kind }) => kind)];
  const missable = new Set(named.filter(({ optional }) => optional).map(qualifiedName));
  return named.filter(
    (kind) => !kind.optional && (required.has(qualifiedName(kind)) || !missable.has(qualifiedName(kind))),
  );
}

/** Each kind that has a schema, once. */
export function ownKindsOf(operator: Operator): Resource[] {
  const own = kindsOf(operator).filter(({ definition }) => definition);
  return [...new Map(own.map((kind) => [qualifiedName(kind), kind])).values()];
}

export function convertingKindsOf(operator: Operator): Resource[] {
  return ownKindsOf(operator).filter((kind) => convertingVersions(kind).length > 0);
}

/** One CRD for each kind that has a schema, in order of name. */
export function crdsOf(operator: Operator, crdOf: (kind: Resource) => CrdManifest = toCrd): CrdManifest[] {
  const crds = new Map<string, CrdManifest>();
  for (const kind of kindsOf(operator).filter(({ definition }) => definition)) {
    const [name, crd] = [qualifiedName(kind), crdOf(kind)];
    if (!isEqual(crds.get(name) ?? crd, crd)) {
      throw new Error(
        `${name} is defined twice, differently. Keep one defineResource with a schema, and import it.`,
      );
    }
    crds.set(name, crd);
  }
  return [...crds].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, crd]) => crd);
}
