import { isEqual } from '../base/json.ts';
import type { JSONSchemaProps, ValidationRule } from '../api/kinds/index.ts';

/** A field's schema as a CRD holds it. */
export interface Field extends JSONSchemaProps {
  properties?: Record<string, Field>;
  additionalProperties?: Field | boolean;
  items?: Field;
}

export const OPEN = 'x-kubernetes-preserve-unknown-fields';
export const RULES = 'x-kubernetes-validations';

/** A field that no CRD can express. Its message starts with the field's path. */
export class FieldError extends Error {
  constructor(path: string, problem: string) {
    super(`${path}: ${problem}`);
  }
}

export function anyValue(): Field {
  return { [OPEN]: true, nullable: true };
}

export function isAnyValue(field: Field): boolean {
  return field[OPEN] === true && !field.type;
}

/** The field with these CEL rules before its own, each once. */
export function withRules(field: Field, rules: readonly ValidationRule[] = []): Field {
  const own = field[RULES] ?? [];
  const added = rules.filter(
    (rule, at) => ![...own, ...rules.slice(0, at)].some((other) => isEqual(other, rule)),
  );
  return added.length > 0 ? { ...field, [RULES]: [...added, ...own] } : field;
}

/** The schema of a map's values. */
export function valuesOf(field: Field): Field | undefined {
  return typeof field.additionalProperties === 'object' ? field.additionalProperties : undefined;
}

export function propertyOf({ properties = {} }: Field, name: string): Field | undefined {
  return Object.hasOwn(properties, name) ? properties[name] : undefined;
}

/** Whether the field, or any field inside it, has a CEL rule. */
export function hasRules(field: Field | undefined): boolean {
  if (!field) return false;
  const children = [field.items, valuesOf(field), ...Object.values(field.properties ?? {})];
  return Boolean(field[RULES]?.length) || children.some(hasRules);
}
