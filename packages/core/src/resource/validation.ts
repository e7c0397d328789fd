import type { StandardSchemaV1 } from '@standard-schema/spec';
import { clone } from '../json/value.ts';
import { isTrimmed } from '../resource/cached.ts';
import { keyOf, type KubeObject } from '../resource/object.ts';
import type { Resource } from '../resource/resource.ts';
import { TerminalError } from '../runtime/errors.ts';

/** An object does not fit its kind's schema. Only a change to it can help, so there is no retry. */
export class InvalidObjectError extends TerminalError {
  override readonly name = 'InvalidObjectError';
}

const MAX_ISSUES = 5;

function describe({ path = [], message }: StandardSchemaV1.Issue): string {
  const steps = path.map((step) => (typeof step === 'object' ? step.key : step));
  return `spec${steps.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`)).join('')}: ${message}`;
}

/** A copy of an object for user code, with its spec as the schema gives it. If it does not fit, the spec is as stored. */
export async function parseObject(
  kind: Resource,
  stored: KubeObject,
): Promise<{ object: KubeObject; invalid?: InvalidObjectError }> {
  const object: KubeObject & { spec?: unknown } = clone(stored);
  const schema = isTrimmed(kind.cache) ? undefined : kind.definition?.spec;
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
