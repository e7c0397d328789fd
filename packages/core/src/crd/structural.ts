import { getField, isJsonObject } from '../base/json.ts';
import { withUsableDefault } from './defaults.ts';
import { anyValue, FieldError, isAnyValue, OPEN, RULES, withRules, type Field } from './field.ts';
import { intersect } from './intersection.ts';
import type { JsonSchema } from './json-schema.ts';
import { numberOf, sizes } from './number.ts';
import { stringOf } from './string.ts';
import { unite } from './union.ts';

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
  if (schema.not && !schema.type) {
    throw new FieldError(place.path, 'a CRD cannot forbid a field or a type. Leave it out');
  }
  const annotations = Object.entries(schema).filter(([keyword]) => ANNOTATION.test(keyword));
  const shape = shapeOf(schema, place);
  const field = withRules({ ...shape, ...Object.fromEntries(annotations) }, shape[RULES]);
  if (!isJsonObject(schema.crd)) return withUsableDefault(field);
  const stated = Object.entries(schema.crd).map(([keyword, value]) => [keyword, value ?? undefined] as const);
  const overridden = withRules({ ...field, ...Object.fromEntries(stated) }, field[RULES]);
  return 'default' in schema.crd ? overridden : withUsableDefault(overridden);
}

function shapeOf(schema: JsonSchema, place: Place): Field {
  const { $ref, allOf, ...own } = schema;
  if ($ref) return expand($ref, own, place);
  if (allOf) return intersectionOf([own, ...allOf], place);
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
      return { ...stringOf(schema, place.path), enum: values };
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

function intersectionOf(parts: readonly JsonSchema[], place: Place): Field {
  const type = parts.find((part) => part.type)?.type;
  const { format, formatPattern, isFormatStated } = parts[0] ?? {};
  return intersect(
    parts
      .filter((part) => Object.keys(part).some((keyword) => !ANNOTATION.test(keyword)))
      .map((part) => convert({ type, format, formatPattern, isFormatStated, ...part }, place)),
  );
}

function objectOf(schema: JsonSchema, place: Place): Field {
  const at = (step: string): Place => ({ ...place, path: place.path + step });
  const { properties, required } = schema;
  // A CRD cannot give a type to only those keys that match a pattern.
  const rest = schema.patternProperties ? true : schema.additionalProperties;
  const object = { type: 'object', required, ...sizes(schema, 'minProperties', 'maxProperties') };
  const keys = schema.propertyNames?.enum;
  if (!properties && keys && rest) {
    const named = keys.map((key): [string, Field] => [String(key), convert(rest, at(`.${String(key)}`))]);
    return { ...object, properties: Object.fromEntries(named) };
  }
  if (!properties) {
    const values = rest ? convert(rest, at('[*]')) : anyValue();
    return isAnyValue(values) ? { ...object, [OPEN]: true } : { ...object, additionalProperties: values };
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
  const united = variants.length === 1 ? variants[0] : unite(variants, path);
  return { type: 'array', items: united, ...sizes(schema, 'minItems', 'maxItems') };
}
