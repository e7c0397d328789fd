import type { StandardSchemaV1 } from '@standard-schema/spec';
import { clone } from '../base/json.ts';
import { isTrimmed } from './cached.ts';
import { isTooDeep, tooDeepMessage } from './nesting.ts';
import { keyOf, type KubeObject } from './object.ts';
import type { Resource, Schema } from './resource.ts';
import { TerminalError } from '../base/errors.ts';

/** An object does not fit its kind's schema. Only a change to it can help, so there is no retry. */
export class InvalidObjectError extends TerminalError {
  override readonly name = 'InvalidObjectError';
}

const MAX_ISSUES = 5;

function describe({ path = [], message }: StandardSchemaV1.Issue): string {
  const steps = path.map((step) => (typeof step === 'object' ? step.key : step));
  return `spec${steps.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`)).join('')}: ${message}`;
}

function specSchemaOf(kind: Resource): Schema | undefined {
  return isTrimmed(kind.cache) ? undefined : kind.definition?.spec;
}

/** The kind of whole objects, such as a write answers with, however its cache trims them. */
export function untrimmed(kind: Resource): Resource {
  return isTrimmed(kind.cache) ? { ...kind, cache: undefined } : kind;
}

/**
 * Gives a copy its spec as the schema's output, which is what the kind's type promises to whoever reads it.
 * One that does not fit keeps its spec as stored: leaving it out would tell a reader that it was deleted.
 */
export function typed<T extends KubeObject | undefined>(kind: Resource, copy: T): T {
  const result = typedWhenReady(kind, copy);
  if (!(result instanceof Promise)) return result;
  result.catch(() => undefined);
  // The async result must not change the copy after it has been handed out.
  return clone(copy);
}

/** As `typed`, for a caller that can wait, so that a schema with an async check is obeyed too. */
export function typedWhenReady<T extends KubeObject | undefined>(kind: Resource, copy: T): T | Promise<T> {
  const object = copy as { spec?: unknown } | undefined;
  const result = object && specSchemaOf(kind)?.['~standard'].validate(object.spec ?? {});
  const withSpec = (parsed: Awaited<typeof result>): T => {
    if (object && parsed && !parsed.issues) object.spec = parsed.value;
    return copy;
  };
  return result instanceof Promise ? result.then(withSpec) : withSpec(result);
}

/** A copy of an object for user code, with its spec as the schema gives it. If it does not fit, the spec is as stored. */
export async function parseObject(
  kind: Resource,
  stored: KubeObject,
): Promise<{ object: KubeObject; invalid?: InvalidObjectError }> {
  const object: KubeObject & { spec?: unknown } = clone(stored);
  if (isTooDeep(stored)) return { object, invalid: new InvalidObjectError(tooDeepMessage(stored)) };
  const schema = specSchemaOf(kind);
  if (!schema) return { object };
  const result = await schema['~standard'].validate(object.spec ?? {});
  if (!result.issues) {
    object.spec = result.value;
    return { object };
  }
  const issues = result.issues.slice(0, MAX_ISSUES).map(describe).join('; ');
  return {
    object,
    invalid: new InvalidObjectError(`${kind.kind} ${keyOf(object.metadata)} is not valid: ${issues}`),
  };
}
