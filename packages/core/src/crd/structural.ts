import { getField, isJsonObject } from '../base/json.ts';
import { anyValue, FieldError, OPEN, type Field } from './field.ts';
import type { JsonSchema } from './json-schema.ts';
import { toRe2, withoutLookArounds } from './pattern.ts';
import { unite } from './union.ts';

/** Those that mean the same to the server as in JSON Schema. Its `duration` and `hostname` do not. */
const FORMATS = ['date', 'date-time', 'email', 'ipv4', 'ipv6', 'uri', 'uuid'];
const JSON_TYPES = ['array', 'boolean', 'number', 'object', 'string'];
const ANNOTATION = /^(?:description|title|default|x-kubernetes-.*)$/;

/** Where a conversion stands. `refs` holds the references being expanded, which is how recursion shows. */
interface Place {
  readonly root: JsonSchema;
  readonly path: string;
  readonly refs: readonly string[];
}

/**
 * Turns JSON Schema into what Kubernetes calls a structural schema: a type on every field, no references, and
 * the server's spelling of nulls, bounds and patterns. It never refuses a value that the original admits.
 */
export function toStructural(root: JsonSchema, path: string): Field {
  return convert(root, { root, path, refs: ['#'] });
}

function convert(schema: JsonSchema | boolean, place: Place): Field {
  if (typeof schema === 'boolean') return anyValue();
  if (schema.refusal) throw new FieldError(place.path, schema.refusal);
  if (schema.not) throw new FieldError(place.path, 'a CRD cannot forbid a field or a type. Leave it out');
  const annotations = Object.entries(schema).filter(([keyword]) => ANNOTATION.test(keyword));
  return { ...shapeOf(schema, place), ...Object.fromEntries(annotations) };
}

function shapeOf(schema: JsonSchema, place: Place): Field {
  const { $ref, allOf, ...own } = schema;
  if ($ref) return expand($ref, own, place);
  if (allOf) return intersect([own, ...allOf], place);
  const branches = branchesOf(schema);
  if (branches) {
    if (JSON_TYPES.every((type) => branches.some((branch) => branch.type === type))) return anyValue();
    return unite(
      branches.map((branch) => (branch.type === 'null' ? { type: 'null' } : convert(branch, place))),
      place.path,
    );
  }
  const values = valuesOf(schema);
  switch (schema.type) {
    case 'object':
      return objectOf(schema, place);
    case 'array':
      return arrayOf(schema, place);
    case 'string':
      return { ...stringOf(schema, place), enum: values };
    case 'integer':
    case 'number':
      return { ...numberOf(schema, schema.type), enum: values };
    case 'boolean':
      return { type: 'boolean', enum: values };
    case 'null':
      return unite([], place.path);
    default:
      return anyValue();
  }
}

function valuesOf(schema: JsonSchema): unknown[] | undefined {
  return 'const' in schema ? [schema.const] : schema.enum;
}

/** The four ways in which JSON Schema says "one of these". */
function branchesOf(schema: JsonSchema): JsonSchema[] | undefined {
  if (Array.isArray(schema.type)) return schema.type.map((type) => ({ ...schema, type }));
  const values = schema.type ? undefined : valuesOf(schema);
  return values?.map((value) => ({ type: typeOf(value), const: value })) ?? schema.anyOf ?? schema.oneOf;
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Number.isInteger(value) ? 'integer' : typeof value;
}

function expand(ref: string, own: JsonSchema, place: Place): Field {
  if (place.refs.includes(ref)) {
    throw new FieldError(
      place.path,
      'it contains itself, and a CRD cannot be recursive. Spell out a few levels, or use z.unknown()',
    );
  }
  return convert({ ...resolve(ref, place), ...own }, { ...place, refs: [...place.refs, ref] });
}

function resolve(ref: string, { root, path }: Place): JsonSchema {
  let target: unknown = ref.startsWith('#') ? root : undefined;
  for (const step of ref.split('/').slice(1)) {
    const name = step.replaceAll('~1', '/').replaceAll('~0', '~');
    target = isJsonObject(target) ? getField(target, name) : undefined;
  }
  if (isJsonObject(target)) return target;
  throw new FieldError(path, `it refers to ${ref}, which is not part of its schema`);
}

/** Objects pool their fields, and a string keeps all its patterns. Otherwise the last keyword counts. */
function intersect(parts: readonly JsonSchema[], place: Place): Field {
  const type = parts.find((part) => part.type)?.type;
  const fields = parts
    .filter((part) => Object.keys(part).some((keyword) => !ANNOTATION.test(keyword)))
    .map((part) => convert({ type, format: parts[0]?.format, ...part }, place));
  const defined = fields.flatMap((field) => Object.entries(field).filter(([, value]) => value !== undefined));
  const merged: Field = Object.fromEntries(defined);
  const patterns = fields.flatMap(({ pattern }) => (pattern ? { pattern } : []));
  if (patterns.length > 1) return { ...merged, pattern: undefined, allOf: patterns };
  if (merged.type !== 'object') return merged;
  const required = [...new Set(fields.flatMap((field) => field.required ?? []))];
  return {
    ...merged,
    properties: Object.fromEntries(fields.flatMap((field) => Object.entries(field.properties ?? {}))),
    required: required.length > 0 ? required : undefined,
    ...(merged.additionalProperties !== undefined && { additionalProperties: undefined, [OPEN]: true }),
  };
}

function objectOf(schema: JsonSchema, place: Place): Field {
  const at = (step: string): Place => ({ ...place, path: place.path + step });
  const { properties, additionalProperties: rest, required } = schema;
  const object = { type: 'object', required, ...numbers(schema, 'minProperties', 'maxProperties') };
  const keys = schema.propertyNames?.enum;
  if (!properties && keys && rest) {
    const named = keys.map((key): [string, Field] => [String(key), convert(rest, at(`.${String(key)}`))]);
    return { ...object, properties: Object.fromEntries(named) };
  }
  if (!properties) {
    const values = rest ? convert(rest, at('[*]')) : anyValue();
    return values[OPEN] && !values.type
      ? { ...object, [OPEN]: true }
      : { ...object, additionalProperties: values };
  }
  const fields = Object.entries(properties).map(([name, field]): [string, Field] => [
    name,
    convert(field, at(`.${name}`)),
  ]);
  // A CRD cannot type the other keys beside named ones, but it can keep them.
  return { ...object, properties: Object.fromEntries(fields), [OPEN]: rest ? true : undefined };
}

function arrayOf(schema: JsonSchema, place: Place): Field {
  const path = `${place.path}[]`;
  const { prefixItems = [], items = prefixItems.length === 0 } = schema;
  const variants = [...prefixItems, ...(items ? [items] : [])].map((item) =>
    convert(item, { ...place, path }),
  );
  return { type: 'array', items: unite(variants, path), ...numbers(schema, 'minItems', 'maxItems') };
}

function stringOf(schema: JsonSchema, place: Place): Field {
  const { format, pattern } = schema;
  const text = {
    type: 'string',
    format: format && FORMATS.includes(format) ? format : undefined,
    ...numbers(schema, 'minLength', 'maxLength'),
  };
  if (pattern === undefined) return text;
  // The pattern behind a named format is the library's, so the user could not rewrite it.
  if (format) return { ...text, pattern: toRe2(withoutLookArounds(pattern)) };
  const re2 = toRe2(pattern);
  if (re2 !== undefined) return { ...text, pattern: re2 };
  throw new FieldError(
    place.path,
    `the API server cannot run /${pattern}/, as it has no look-arounds, back-references or long Unicode ` +
      'property names. Rewrite the pattern, or check it in .refine()',
  );
}

function numberOf(schema: JsonSchema, type: string): Field {
  const { exclusiveMinimum: above, exclusiveMaximum: below } = schema;
  const field: Field = {
    type,
    ...numbers(schema, 'minimum', 'maximum', 'multipleOf'),
    ...(typeof above === 'number' && { minimum: above, exclusiveMinimum: true }),
    ...(typeof below === 'number' && { maximum: below, exclusiveMaximum: true }),
  };
  // JavaScript's own limits would only be noise in `kubectl explain`.
  if (field.minimum === Number.MIN_SAFE_INTEGER) delete field.minimum;
  if (field.maximum === Number.MAX_SAFE_INTEGER) delete field.maximum;
  return field;
}

function numbers(schema: JsonSchema, ...keywords: (keyof Field)[]): Field {
  const present = keywords.filter((keyword) => typeof schema[keyword] === 'number');
  return Object.fromEntries(present.map((keyword) => [keyword, schema[keyword]]));
}
