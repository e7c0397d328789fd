import type { JSONSchemaProps } from '../kinds/index.ts';

/** A field's schema as a CRD holds it. */
export type Field = JSONSchemaProps;

export const OPEN = 'x-kubernetes-preserve-unknown-fields';

/** A field that no CRD can express. Its message starts with the field's path. */
export class FieldError extends Error {
  constructor(path: string, problem: string) {
    super(`${path}: ${problem}`);
  }
}

export function anyValue(): Field {
  return { [OPEN]: true, nullable: true };
}
