import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isEqual } from '../../base/json.ts';
import {
  CHANGING_DEFAULT,
  CHECKS,
  holdsBefore,
  refuses,
  sourceWithFlags,
  type JsonSchema,
  type Rewrite,
} from '../json-schema.ts';

interface ValibotSchema extends StandardSchemaV1 {
  type: string;
  default?: unknown;
  fallback?: unknown;
  wrapped?: ValibotSchema;
  entries?: Record<string, ValibotSchema>;
}

interface ValibotAction {
  kind: string;
  type: string;
  requirement?: unknown;
  metadata?: JsonSchema;
}

/** A schema in the middle of a pipe, with how the value has been rewritten, and the schema as it was before. */
type Piped = JsonSchema & { rewritten?: { rewrites: Rewrite[]; before: JsonSchema } };

const NOT_JSON: Record<string, string> = {
  date: 'JSON has no dates. Use a string with v.isoTimestamp(), and a transform if you want a Date',
  bigint: 'JSON has no bigints. Use a number, or a string',
  set: 'JSON has no sets. Use v.array()',
  map: 'JSON has no Maps. Use v.record()',
  undefined: 'JSON has no undefined. Use v.optional()',
  void: 'JSON has no undefined. Use v.optional()',
  nan: 'JSON has no NaN',
  symbol: 'JSON has no symbols',
  function: 'JSON has no functions',
  promise: 'JSON has no promises',
  instance: 'JSON has no classes. Use v.object()',
  file: 'JSON has no files. Use a string with v.base64()',
  blob: 'JSON has no files. Use a string with v.base64()',
};

/** Transformations that change only a TypeScript type. */
const TYPE_ONLY = ['brand', 'flavor', 'readonly'];

function overrideSchema(context: { valibotSchema: ValibotSchema; jsonSchema: JsonSchema }): JsonSchema {
  const { type, entries, wrapped, default: given } = context.valibotSchema;
  const schema = { ...context.jsonSchema };
  if (NOT_JSON[type]) schema.refusal = NOT_JSON[type];
  if (type === 'loose_object') schema.additionalProperties = true;
  if (type === 'loose_tuple') schema.items = true;
  if (entries) schema.required = schema.required?.filter((name) => entries[name]?.fallback === undefined);
  if (typeof given === 'function' && !isEqual((given as () => unknown)(), schema.default)) {
    schema.refusal = CHANGING_DEFAULT;
  }
  if (wrapped && schema.default != null && refuses(wrapped, schema.default)) delete schema.default;
  return schema;
}

function overrideAction(context: { valibotAction: ValibotAction; jsonSchema: Piped }): Piped {
  const { kind, type, requirement, metadata } = context.valibotAction;
  const schema = { ...context.jsonSchema };
  if (metadata?.format) schema.isFormatStated = true;
  if (kind === 'transformation' && !TYPE_ONLY.includes(type)) {
    const { rewrites = [], before = context.jsonSchema } = schema.rewritten ?? {};
    const rewrite = type.startsWith('trim')
      ? 'trim'
      : /^to_(lower|upper)_case$/.test(type)
        ? 'case'
        : 'other';
    schema.rewritten = { rewrites: [...rewrites, rewrite], before };
  }
  if (kind !== 'validation') return schema;

  if (requirement instanceof RegExp) {
    if (schema.pattern === requirement.source) {
      schema.pattern = sourceWithFlags(requirement);
      // A format marks the pattern as the library's, and not the user's.
      if (type !== 'regex') schema.format ??= type;
    } else if (type !== 'regex') schema.formatPattern = requirement;
  }
  const { rewrites = [], before } = schema.rewritten ?? {};
  for (const keyword of before ? [...CHECKS, 'type'] : []) {
    if (holdsBefore(rewrites, keyword)) continue;
    if (before && keyword in before) schema[keyword] = before[keyword];
    else delete schema[keyword];
  }
  return schema;
}

/** Returning a schema from each hook also stops valibot from throwing on what only the operator can check. */
export const VALIBOT_OPTIONS = { overrideSchema, overrideAction };
