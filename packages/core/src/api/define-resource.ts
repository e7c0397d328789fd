import type { StandardSchemaV1 } from '@standard-schema/spec';
import { unknownOptions, withWarnings } from '../base/spelling.ts';
import type { Condition, KubeObject } from './object.ts';
import type { PrinterColumn, Resource, ResourceDefinition, ResourceType, Schema } from './resource.ts';

type Scope = ResourceType['scope'];

interface Names<Kind extends string = string> {
  readonly group: string;
  readonly version: string;
  readonly kind: Kind;
  /** By default the kind's regular English plural, in lower case. */
  readonly plural?: string;
}

interface OwnKind<Kind extends string, S extends Scope, Spec, Status> extends Names<Kind> {
  /** By default `Namespaced`. */
  readonly scope?: S;
  readonly spec?: Spec;
  /** `conditions` and `observedGeneration` are built in. Every field is optional, as no pass may have set it yet. */
  readonly status?: Status;
  readonly shortNames?: readonly string[];
  readonly printerColumns?: readonly PrinterColumn[];
}

// The types below must dissolve into public names, or a user's own declarations could not spell a kind's type.

/** What every object of a kind has. A namespaced object always has its namespace. */
export type Envelope<Kind extends string, S extends Scope> = KubeObject & {
  kind: Kind;
} & (S extends 'Namespaced' ? { metadata: { namespace: string } } : unknown);

type BuiltInStatus = { conditions?: Condition[]; observedGeneration?: number };

type Flat<T> = { [K in keyof T]: T[K] } & {};

type OwnObject<Kind extends string, S extends Scope, Spec, Status> = Envelope<Kind, S> &
  (Spec extends Schema ? { spec: StandardSchemaV1.InferOutput<Spec> } : unknown) & {
    status?: Status extends Schema
      ? Flat<Partial<StandardSchemaV1.InferOutput<Status>> & BuiltInStatus>
      : BuiltInStatus;
  };

type UnknownBody = { spec?: Record<string, unknown>; status?: Record<string, unknown> };

interface NoSchema {
  readonly spec?: never;
  readonly status?: never;
}

/**
 * Names a namespaced kind that someone else defined. The type argument gives its fields, which are taken on
 * trust: `defineResource<{ spec: { secretName: string } }>({ group, version, kind })`.
 */
export function defineResource<Body extends object = UnknownBody>(
  options: Names & NoSchema & { readonly scope?: 'Namespaced' },
): Resource<Envelope<string, 'Namespaced'> & Body>;
/** Names a cluster-scoped kind that someone else defined. The type argument gives its fields. */
export function defineResource<Body extends object = UnknownBody>(
  options: Names & NoSchema & { readonly scope: 'Cluster' },
): Resource<Envelope<string, 'Cluster'> & Body>;
/**
 * Defines a kind of your own, whose CustomResourceDefinition `toCrd` gives. Reconcilers get `spec` as its
 * schema's output. A name that the API server would refuse throws here.
 */
export function defineResource<
  Kind extends string,
  S extends Scope = 'Namespaced',
  Spec extends Schema | undefined = undefined,
  Status extends Schema | undefined = undefined,
>(options: OwnKind<Kind, S, Spec, Status>): Resource<OwnObject<Kind, S, Spec, Status>>;
export function defineResource(options: Names & ResourceDefinition & { readonly scope?: Scope }): Resource {
  const { group, version, kind, scope = 'Namespaced', spec, status, shortNames, printerColumns } = options;
  const refuse = (problem: string): never => {
    throw new TypeError(`Cannot define the kind ${JSON.stringify(kind)}: ${problem}`);
  };
  const check = (field: string, value: unknown, { pattern, wanted }: Rule): void => {
    if (typeof value === 'string' && pattern.test(value)) return;
    refuse(`${field} is ${JSON.stringify(value)}, but must be ${wanted}`);
  };

  const isOwn = spec !== undefined || status !== undefined;
  check('kind', kind, KIND);
  check('group', group, isOwn ? OWN_GROUP : GROUP);
  check('version', version, VERSION);
  check('scope', scope, SCOPE);
  const plural = options.plural ?? pluralOf(kind);
  check('plural', plural, LABEL);
  for (const name of shortNames ?? []) check('a short name', name, LABEL);
  for (const column of printerColumns ?? []) check(`column ${column.name}'s jsonPath`, column.jsonPath, PATH);
  for (const [field, schema] of Object.entries({ spec, status })) {
    if (schema === undefined || isSchema(schema)) continue;
    refuse(
      `${field} must implement Standard Schema and Standard JSON Schema, as z.object({ … }) does from zod 4.2`,
    );
  }

  const type = { group, version, kind, plural, scope };
  const warnings = unknownOptions(`The kind ${kind}`, options, OPTIONS);
  if (isOwn)
    return withWarnings({ ...type, definition: { spec, status, shortNames, printerColumns } }, warnings);
  if (shortNames ?? printerColumns) refuse('shortNames and printerColumns need a spec or status schema');
  return withWarnings(type, warnings);
}

const OPTIONS = [
  'group',
  'version',
  'kind',
  'plural',
  'scope',
  'spec',
  'status',
  'shortNames',
  'printerColumns',
];

interface Rule {
  readonly pattern: RegExp;
  readonly wanted: string;
}

const DNS_LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
const KIND: Rule = {
  pattern: /^[A-Z][A-Za-z0-9]{0,58}$/,
  wanted: 'up to 59 letters and digits, like "CronTab"',
};
const GROUP: Rule = {
  pattern: new RegExp(`^(?:${DNS_LABEL}(?:\\.${DNS_LABEL})*)?$`),
  wanted: 'a lower-case DNS name with no version, like "example.com"',
};
const OWN_GROUP: Rule = {
  pattern: new RegExp(`^${DNS_LABEL}(?:\\.${DNS_LABEL})+$`),
  wanted: 'a lower-case DNS name with a dot and no version, like "example.com"',
};
const LABEL: Rule = {
  pattern: /^[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?$/,
  wanted: 'up to 63 lower-case letters, digits and hyphens, starting with a letter',
};
const VERSION: Rule = { pattern: LABEL.pattern, wanted: 'a version with no group, like "v1" or "v1alpha1"' };
const SCOPE: Rule = { pattern: /^(?:Namespaced|Cluster)$/, wanted: '"Namespaced" or "Cluster"' };
const PATH: Rule = { pattern: /^\./, wanted: 'a path that starts with a dot, like ".spec.replicas"' };

function isSchema(value: Partial<Schema> | null): boolean {
  const standard: Partial<Schema['~standard']> | undefined = value?.['~standard'];
  return typeof standard?.validate === 'function' && typeof standard.jsonSchema?.input === 'function';
}

function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word.endsWith('sis')) return `${word.slice(0, -2)}es`;
  if (/(?:[aius]s|x|z|[cs]h)$/.test(word)) return `${word}es`;
  if (/[^aeiou]y$/.test(word)) return `${word.slice(0, -1)}ies`;
  // Any other final s is taken for a plural already, as in Endpoints.
  return word.endsWith('s') ? word : `${word}s`;
}
