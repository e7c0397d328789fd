import type { Schema } from '../../api/resource.ts';
import type { JsonSchema } from '../json-schema.ts';
import { arktypeJsonSchema } from './arktype.ts';
import { VALIBOT_OPTIONS } from './valibot.ts';
import { ZOD_OPTIONS } from './zod.ts';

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
