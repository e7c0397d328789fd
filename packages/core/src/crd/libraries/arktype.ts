import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import { clone } from '../../base/json.ts';
import { walk, type JsonSchema } from '../json-schema.ts';

/** What JSON Schema cannot say is left to the operator. */
const LENIENT = { fallback: { default: ({ base = {} }: { base?: JsonSchema }) => base } };

/**
 * An arktype object keeps undeclared keys, unless it is told to delete them. Its JSON Schema shows that only on
 * the output side.
 */
export function arktypeJsonSchema(converter: StandardJSONSchemaV1.Converter, target: string): JsonSchema {
  const convert = (side: 'input' | 'output'): JsonSchema => {
    try {
      return converter[side]({ target });
    } catch {
      // arktype 2 throws on a narrow or a morph. A precompiled type of arktype 3 throws on any option.
      return converter[side]({ target, libraryOptions: LENIENT });
    }
  };
  const nameOf = ({ properties = {} }: JsonSchema, path: string): string =>
    JSON.stringify([path, Object.keys(properties).sort()]);

  const deleting = new Set<string>();
  walk(convert('output'), (schema, path) => {
    if (schema.additionalProperties === false) deleting.add(nameOf(schema, path));
  });
  const input = clone(convert('input'));
  walk(input, (schema, path) => {
    if (schema.properties && !deleting.has(nameOf(schema, path))) schema.additionalProperties ??= true;
  });
  return input;
}
