import type { Schema } from '../../api/resource.ts';
import { refuses, type JsonSchema } from '../json-schema.ts';
import { arktypeJsonSchema } from './arktype.ts';
import { VALIBOT_OPTIONS } from './valibot.ts';
import { isOptionalInZod, ZOD_OPTIONS } from './zod.ts';

const target = 'draft-2020-12';

/** What a schema accepts, which is what the server stores: before defaults and transforms. */
export function jsonSchemaOf(schema: Schema): JsonSchema {
  const { vendor, jsonSchema } = schema['~standard'];
  switch (vendor) {
    case 'zod':
      return jsonSchema.input({ target, libraryOptions: ZOD_OPTIONS });
    case 'valibot':
      return jsonSchema.input({ target, libraryOptions: VALIBOT_OPTIONS });
    case 'arktype':
      return arktypeJsonSchema(jsonSchema, target);
    default:
      return jsonSchema.input({ target });
  }
}

/** Whether an object must have a field of this schema. */
export function isRequired(schema: Schema): boolean {
  return schema['~standard'].vendor === 'zod' ? !isOptionalInZod(schema) : refuses(schema, undefined);
}
