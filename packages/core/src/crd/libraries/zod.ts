import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isEqual } from '../../base/json.ts';
import {
  CHANGING_DEFAULT,
  holdsBefore,
  refuses,
  sourceWithFlags,
  type JsonSchema,
  type Rewrite,
} from '../json-schema.ts';

interface ZodDefinition {
  type?: string;
  check?: string;
  format?: string;
  pattern?: RegExp;
  checks?: ZodNode[];
  defaultValue?: unknown;
  innerType?: ZodNode;
  shape?: Record<string, ZodNode>;
  /** The function of an overwrite, such as `.trim()`. */
  tx?: (value: unknown) => unknown;
}

interface ZodNode extends StandardSchemaV1 {
  _zod: { def: ZodDefinition; optin?: string };
}

const NOT_JSON: Record<string, string> = {
  date: 'JSON has no dates. Use z.iso.datetime(), with a transform if you want a Date',
  bigint: 'JSON has no bigints. Use z.int(), or a string',
  set: 'JSON has no sets. Use z.array()',
  map: 'JSON has no Maps. Use z.record()',
  undefined: 'JSON has no undefined. Use .optional()',
  void: 'JSON has no undefined. Use .optional()',
  nan: 'JSON has no NaN',
  symbol: 'JSON has no symbols',
  function: 'JSON has no functions',
  file: 'JSON has no files. Use z.base64()',
};

const KEYWORDS_OF_CHECK: Record<string, string[]> = {
  min_length: ['minLength', 'minItems'],
  max_length: ['maxLength', 'maxItems'],
  length_equals: ['minLength', 'maxLength', 'minItems', 'maxItems'],
  greater_than: ['minimum', 'exclusiveMinimum'],
  less_than: ['maximum', 'exclusiveMaximum'],
  multiple_of: ['multipleOf', 'allOf'],
  string_format: ['format', 'pattern', 'allOf'],
};

/** zod checks these with a parser, and the pattern that it reports lacks forms such as `::ffff:192.0.2.1`. */
const PARSED_FORMATS: Record<string, string | undefined> = {
  ipv6: undefined,
  cidrv6: String.raw`^[\da-fA-F:.]+/\d{1,3}$`,
};

/** zod keeps only an overwrite's function, so its effect on a sample has to tell which one it is. */
function rewriteOf({ tx }: ZodDefinition, type: string | undefined): Rewrite {
  try {
    const result = type === 'string' ? tx?.(' aZ ') : undefined;
    if (result === 'aZ') return 'trim';
    return result === ' az ' || result === ' AZ ' ? 'case' : 'other';
  } catch {
    return 'other';
  }
}

function dropChecksOfRewrittenValue({ type, checks = [] }: ZodDefinition, schema: JsonSchema): void {
  const rewrites: Rewrite[] = [];
  for (const { def } of checks.map((check) => check._zod)) {
    if (def.check === 'overwrite') rewrites.push(rewriteOf(def, type));
    for (const keyword of KEYWORDS_OF_CHECK[def.check ?? ''] ?? []) {
      if (!holdsBefore(rewrites, keyword)) delete schema[keyword];
    }
  }
}

function correctPatterns(def: ZodDefinition, schema: JsonSchema): void {
  const checks = [def, ...(def.checks ?? []).map((check) => check._zod.def)];
  for (const { pattern, format = '' } of checks) {
    for (const holder of [schema, ...(schema.allOf ?? [])]) {
      if (!pattern || holder.pattern !== pattern.source) continue;
      holder.pattern = Object.hasOwn(PARSED_FORMATS, format)
        ? PARSED_FORMATS[format]
        : sourceWithFlags(pattern);
    }
  }
  if (def.type === 'string')
    schema.isFormatStated = checks.every(({ format = 'regex' }) => format === 'regex');
}

/** zod lists a field with a `.catch()` as required. That is harmless only while the server fills it in. */
function isFilledByOperator(field: ZodNode | undefined, schema: JsonSchema | undefined): boolean {
  const { type, innerType } = field?._zod.def ?? {};
  return type === 'catch' && innerType !== undefined && refuses(innerType, schema?.default);
}

/** Keeps what zod's conversion would lose, or would report without naming the field. */
function override({ zodSchema, jsonSchema }: { zodSchema: ZodNode; jsonSchema: JsonSchema }): void {
  const { def } = zodSchema._zod;
  const refusal = NOT_JSON[def.type ?? ''];
  if (refusal) jsonSchema.refusal = refusal;

  // Each read of `defaultValue` calls the user's function, if there is one.
  if (!isEqual(def.defaultValue, def.defaultValue)) jsonSchema.refusal = CHANGING_DEFAULT;
  // zod hands a default out unchecked. One that the server filled in would be checked, and refused.
  const { innerType } = def;
  if (innerType && jsonSchema.default !== undefined && refuses(innerType, jsonSchema.default)) {
    delete jsonSchema.default;
  }
  if (jsonSchema.required)
    jsonSchema.required = jsonSchema.required.filter(
      (name) => !isFilledByOperator(def.shape?.[name], jsonSchema.properties?.[name]),
    );
  correctPatterns(def, jsonSchema);
  dropChecksOfRewrittenValue(def, jsonSchema);
}

export const ZOD_OPTIONS = { unrepresentable: 'any', override };

/** As in `z.object`, where `z.unknown()` and `z.custom()` are required, though they admit `undefined`. */
export function isOptionalInZod(schema: StandardSchemaV1): boolean {
  return (schema as ZodNode)._zod.optin !== undefined;
}
