import { isEqual } from '../base/json.ts';
import type { ValidationRule } from '../api/kinds/index.ts';
import { escapeName } from './cel/names.ts';
import { FieldError, propertyOf, RULES, type Field } from './field.ts';

/** CEL that is true when a variable, `self` or `oldSelf`, holds a value of another branch. */
type Guard = (variable: string) => string;

/**
 * The CEL rules of a union's branches, as rules for the one field that the union becomes. A rule that not every
 * branch has is made to pass for the values of the others.
 */
export function rulesOfBranches(branches: readonly Field[], path: string): ValidationRule[] {
  return branches.flatMap((branch) =>
    (branch[RULES] ?? []).map((rule) => {
      const others = branches.filter((other) => !other[RULES]?.some((twin) => isEqual(twin, rule)));
      if (others.length === 0) return rule;
      const guard = rule.optionalOldSelf ? undefined : guardOf(branch, others);
      if (!guard) {
        throw new FieldError(
          path,
          `the CEL rule ${JSON.stringify(rule.rule)} is on one branch of a union, and the server could not tell ` +
            'when it applies. Put the rule on the union itself, or on an object that a literal field tells from the others',
        );
      }
      const variables = /\boldSelf\b/.test(rule.rule) ? ['self', 'oldSelf'] : ['self'];
      // A comment at the rule's end would swallow the bracket.
      const closer = rule.rule.includes('//') ? '\n)' : ')';
      return { ...rule, rule: `${variables.map(guard).join(' || ')} || (${rule.rule}${closer}` };
    }),
  );
}

function guardOf(branch: Field, others: readonly Field[]): Guard | undefined {
  if (branch.type === 'object') return guardByTag(branch, others);
  const isIntOrString = isEqual([...new Set([branch, ...others].map(({ type }) => type))].sort(), [
    'integer',
    'string',
  ]);
  if (isIntOrString && others.every(({ type }) => type !== branch.type)) {
    return (variable) => `type(${variable}) != ${branch.type === 'integer' ? 'int' : 'string'}`;
  }
  const isEnumerated =
    branch.type !== 'number' && others.every((other) => other.enum && other.type === branch.type);
  if (!isEnumerated) return undefined;
  return (variable) => `${variable} in ${JSON.stringify(others.flatMap((other) => other.enum as unknown[]))}`;
}

/** A tag is a field that every branch requires, and whose values in this branch no other has. */
function guardByTag(branch: Field, others: readonly Field[]): Guard | undefined {
  const valuesIn = (object: Field, name: string): unknown[] | undefined =>
    object.required?.includes(name) ? propertyOf(object, name)?.enum : undefined;
  for (const name of branch.required ?? []) {
    const [own, escaped] = [valuesIn(branch, name), escapeName(name)];
    if (!own || !escaped) continue;
    if (!others.every((other) => valuesIn(other, name)?.every((value) => !own.includes(value)))) continue;
    // A union of integers has the type `number` in some libraries, and CEL does not compare the two.
    const isDouble = propertyOf(branch, name)?.type === 'number';
    const literals = own.map((value) => (isDouble ? `double(${String(value)})` : JSON.stringify(value)));
    return (variable) =>
      `(${literals.map((literal) => `${variable}.${escaped} != ${literal}`).join(' && ')})`;
  }
  return undefined;
}
