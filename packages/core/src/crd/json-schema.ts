import { isEqual } from '../base/json.ts';
import type { Schema } from '../api/resource.ts';

/** The part of JSON Schema 2020-12 that decides the shape of a CRD's schema. */
export interface JsonSchema {
  [keyword: string]: unknown;
  $ref?: string;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  format?: string;
  pattern?: string;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: JsonSchema | boolean;
  propertyNames?: JsonSchema;
  items?: JsonSchema | boolean;
  prefixItems?: JsonSchema[];
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
  allOf?: JsonSchema[];
  /** Our own keyword: why no CRD can hold this field. */
  refusal?: string;
}

/** What a schema accepts, which is what the server stores: before defaults and transforms. */
export function jsonSchemaOf(schema: Schema): JsonSchema {
  const { vendor, jsonSchema } = schema['~standard'];
  const libraryOptions = vendor === 'zod' ? { unrepresentable: 'any', override: annotateZod } : undefined;
  return jsonSchema.input({ target: 'draft-2020-12', libraryOptions });
}

interface ZodNode {
  _zod: {
    def: { type?: string; defaultValue?: unknown; pattern?: RegExp; checks?: ZodNode[] };
  };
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

/** Keeps what zod's conversion would lose, or would report without naming the field. */
function annotateZod({ zodSchema, jsonSchema }: { zodSchema: ZodNode; jsonSchema: JsonSchema }): void {
  const { def } = zodSchema._zod;
  const refusal = NOT_JSON[def.type ?? ''];
  if (refusal) jsonSchema.refusal = refusal;

  // Each read of `defaultValue` calls the user's function, if there is one.
  if (!isEqual(def.defaultValue, def.defaultValue)) {
    jsonSchema.refusal = 'its default differs each time, and a CRD holds one. Work it out in reconcile';
  }

  for (const check of def.checks ?? []) {
    const { pattern } = check._zod.def;
    const flags = pattern?.flags.replace(/[^ims]/g, '');
    if (!pattern || !flags) continue;
    for (const holder of [jsonSchema, ...(jsonSchema.allOf ?? [])]) {
      if (holder.pattern === pattern.source) holder.pattern = `(?${flags})${pattern.source}`;
    }
  }
}
