// Checks that a document has the form of a CRD, so that the code after it can trust its types.
import { isJsonObject, type JsonObject } from '@kubeactor/core';
import type { Crd } from './crd.ts';

/** The deepest real CRDs have about 25 levels. */
const MAX_DEPTH = 64;

const FORMS = {
  text: (value: unknown) => typeof value === 'string',
  'a number': (value: unknown) => typeof value === 'number',
  'true or false': (value: unknown) => typeof value === 'boolean',
  'a mapping': isJsonObject,
  'a list': Array.isArray,
  'a list of text': (value: unknown) =>
    Array.isArray(value) && value.every((item) => typeof item === 'string'),
  'a list of mappings': (value: unknown) => Array.isArray(value) && value.every(isJsonObject),
};

/** The fields that must have each form. A name that ends in ! is required. */
type Forms = Partial<Record<keyof typeof FORMS, string>>;

const SCHEMA: Forms = {
  text: 'type description format pattern title x-kubernetes-list-type x-kubernetes-map-type',
  'a number': 'minimum maximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties',
  'true or false':
    'nullable exclusiveMinimum exclusiveMaximum x-kubernetes-preserve-unknown-fields x-kubernetes-int-or-string x-kubernetes-embedded-resource',
  'a mapping': 'properties items not',
  'a list': 'enum',
  'a list of text': 'required x-kubernetes-list-map-keys',
  'a list of mappings': 'allOf anyOf oneOf x-kubernetes-validations',
};
const TYPES: unknown[] = [undefined, 'array', 'boolean', 'integer', 'number', 'object', 'string'];

/** Drops the fields that are null, which to the server are absent, and checks the others. */
function check(value: unknown, path: string, forms: Forms): JsonObject {
  if (!isJsonObject(value)) throw new Error(`${path} must be a mapping`);
  for (const name of Object.keys(value)) if (value[name] === null) delete value[name];
  for (const [form, names] of Object.entries(forms)) {
    for (const listed of names.split(' ')) {
      const name = listed.replace('!', '');
      const where = path ? `${path}.${name}` : name;
      if (value[name] === undefined && name !== listed) throw new Error(`it has no ${where}`);
      if (value[name] === undefined || FORMS[form as keyof Forms](value[name])) continue;
      throw new Error(
        `${where} must be ${form}${form.endsWith('text') ? '. Quote what YAML reads as a number or a truth value' : ''}`,
      );
    }
  }
  return value;
}

function checkEach(list: unknown, path: string, forms: Forms): JsonObject[] {
  return ((list ?? []) as unknown[]).map((item, at) => check(item, `${path}[${at}]`, forms));
}

function checkSchema(value: unknown, path: string, depth: number): void {
  if (depth > MAX_DEPTH) throw new Error(`its schema is nested more than ${MAX_DEPTH} levels deep`);
  const schema = check(value, path, SCHEMA);
  if (schema.$ref !== undefined) throw new Error(`${path} has a $ref, which a CRD cannot have`);
  if (!TYPES.includes(schema.type))
    throw new Error(`${path} has the unknown type ${JSON.stringify(schema.type)}`);
  checkEach(schema['x-kubernetes-validations'], `${path}.x-kubernetes-validations`, {
    text: 'rule! message',
  });
  for (const [name, field] of Object.entries(schema.properties ?? {}))
    checkSchema(field, `${path}.${name}`, depth + 1);
  if (schema.items) checkSchema(schema.items, `${path}[]`, depth + 1);
  if (typeof (schema.additionalProperties ?? false) !== 'boolean')
    checkSchema(schema.additionalProperties, `${path}[*]`, depth + 1);
}

function checkVersion(version: JsonObject): void {
  const path = `version ${String(version.name)}`;
  checkEach(version.additionalPrinterColumns, `${path}.additionalPrinterColumns`, {
    text: 'name! type! jsonPath! description format',
    'a number': 'priority',
  });
  checkEach(version.selectableFields, `${path}.selectableFields`, { text: 'jsonPath!' });
  const { scale } = check(version.subresources ?? {}, `${path}.subresources`, {
    'a mapping': 'status scale',
  });
  if (scale)
    check(scale, `${path}.subresources.scale`, {
      text: 'specReplicasPath! statusReplicasPath! labelSelectorPath',
    });
  const { openAPIV3Schema } = check(version.schema, `${path}.schema`, { 'a mapping': 'openAPIV3Schema!' });
  checkSchema(openAPIV3Schema, `${path}: schema`, 0);
}

/** Throws what is wrong with it, as the end of a sentence. */
export function checkedCrd(document: JsonObject): Crd {
  if (document.apiVersion !== 'apiextensions.k8s.io/v1') {
    throw new Error(
      `its apiVersion is ${String(document.apiVersion)}, and Kubernetes serves only apiextensions.k8s.io/v1`,
    );
  }
  if (document.kind !== 'CustomResourceDefinition') throw new Error(`its kind is ${String(document.kind)}`);
  check(document, '', { 'a mapping': 'metadata! spec! status' });
  const metadata = check(document.metadata, 'metadata', { text: 'name!', 'a mapping': 'labels annotations' });
  check(document.status ?? {}, 'status', { 'a list of text': 'storedVersions' });
  if (isJsonObject(document.spec) && !document.spec.names && !document.spec.versions) {
    throw new Error(
      'it has no spec.names and no spec.versions. If it is a Kustomize patch, give the output of kustomize build',
    );
  }
  const spec = check(document.spec, 'spec', {
    text: 'group! scope!',
    'a mapping': 'names! conversion',
    'a list of mappings': 'versions!',
  });
  const names = check(spec.names, 'spec.names', {
    text: 'kind! plural! singular listKind',
    'a list of text': 'shortNames categories',
  });
  const fullName = `${String(names.plural)}.${String(spec.group)}`;
  if (metadata.name !== fullName)
    throw new Error(`its name must be its plural and its group, ${JSON.stringify(fullName)}`);

  const versions = checkEach(spec.versions, 'spec.versions', {
    text: 'name! deprecationWarning',
    'true or false': 'served storage deprecated',
    'a mapping': 'schema! subresources',
    'a list of mappings': 'additionalPrinterColumns selectableFields',
  });
  for (const version of versions) {
    version.served ??= false;
    version.storage ??= false;
    checkVersion(version);
  }
  if (new Set(versions.map(({ name }) => name)).size < versions.length)
    throw new Error('two of its versions have one name');
  const stored = versions.filter(({ storage }) => storage).length;
  if (stored !== 1) throw new Error(`it must have one storage version, and has ${stored}`);
  return document as unknown as Crd;
}
