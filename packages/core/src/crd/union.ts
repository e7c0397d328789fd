import { isEqual } from '../base/json.ts';
import { rulesOfBranches } from './branch-rules.ts';
import {
  anyValue,
  FieldError,
  hasRules,
  isAnyValue,
  OPEN,
  propertyOf,
  RULES,
  withRules,
  type Field,
} from './field.ts';
import { patternOfWords } from './pattern.ts';

/**
 * One field that admits all that any of the branches does. A CRD gives each field a single type, so it may
 * admit more, and the operator's own schema refuses the rest.
 */
export function unite(branches: readonly Field[], path: string): Field {
  const values = branches.filter((branch) => branch.type !== 'null');
  if (values.length === 0) throw new FieldError(path, 'it has no value but null. Give it a type');
  const united = withRules(uniteValues(values, path), rulesOfBranches(values, path));
  if (!branches.some((branch) => branch.type === 'null' || branch.nullable)) return united;
  // The server refuses null wherever there is an enum, even one that lists it.
  return { ...united, nullable: true, enum: undefined, pattern: patternOf(united) };
}

function patternOf({ type, enum: words, pattern }: Field): string | undefined {
  return type === 'string' && words ? patternOfWords(words.map(String)) : pattern;
}

function uniteValues(branches: readonly Field[], path: string): Field {
  const [first = {}] = branches;
  if (branches.every((branch) => isEqual(branch, first))) return first;
  if (branches.some(isAnyValue)) return withoutFields(anyValue(), branches, path);

  const types = new Set(branches.flatMap((branch) => branch.type ?? ['integer', 'string']));
  if (types.has('number')) types.delete('integer');
  const [type, ...others] = [...types].sort();
  if (type === 'integer' && isEqual(others, ['string'])) return intOrString(branches);
  if (others.length > 0) {
    throw new FieldError(
      path,
      `it may be ${[type, ...others].join(' or ')}, and a field of a CRD has one type, or is an integer or ` +
        'a string. Use a field for each type, or z.int() with z.string(), or z.unknown()',
    );
  }
  if (type === 'object') return uniteObjects(branches, path);
  const shared = { ...sharedKeywords(branches), type };
  if (type === 'array') return { ...shared, items: unite(branches.flatMap(itemsOf), `${path}[]`) };
  if (!branches.every((branch) => branch.enum)) return shared;
  return { ...shared, enum: [...new Set(branches.flatMap((branch) => branch.enum))] };
}

/** For a union that says nothing of what is inside its values, which leaves no place for a rule. */
function withoutFields(united: Field, branches: readonly Field[], path: string): Field {
  if (!branches.some((branch) => hasRules(united.type ? { ...branch, [RULES]: undefined } : branch)))
    return united;
  throw new FieldError(
    path,
    'a branch of its union has a CEL rule, and another admits any fields, so the rule cannot be kept. ' +
      'Give each branch a field of its own, or check it in .refine()',
  );
}

const itemsOf = (branch: Field): Field[] => (branch.items ? [branch.items] : []);

function sharedKeywords([first = {}, ...rest]: readonly Field[]): Field {
  const shared: Field = Object.fromEntries(
    Object.entries(first).filter(([key, value]) =>
      rest.every((other) => isEqual(other[key as keyof Field], value)),
    ),
  );
  if (shared.minimum === undefined) delete shared.exclusiveMinimum;
  if (shared.maximum === undefined) delete shared.exclusiveMaximum;
  return shared;
}

/** Bounds hold only for numbers and patterns only for strings, so the two sets of keywords stand side by side. */
function intOrString(branches: readonly Field[]): Field {
  const half = (type: string): Field =>
    uniteValues(
      branches.filter((branch) => (branch.type ?? type) === type).map((branch) => ({ ...branch, type })),
      '',
    );
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum } = half('integer');
  const text = half('string');
  return {
    'x-kubernetes-int-or-string': true,
    ...{ minimum, maximum, exclusiveMinimum, exclusiveMaximum },
    minLength: text.minLength,
    maxLength: text.maxLength,
    pattern: patternOf(text),
  };
}

/** The fields of every branch side by side, and an `anyOf` that says which of them each branch requires. */
function uniteObjects(branches: readonly Field[], path: string): Field {
  if (branches.some((branch) => !branch.properties)) {
    return withoutFields({ type: 'object', [OPEN]: true }, branches, path);
  }
  const names = new Set(branches.flatMap((branch) => Object.keys(branch.properties ?? {})));
  const properties = [...names].map((name): [string, Field] => {
    const variants = branches.flatMap((branch) => propertyOf(branch, name) ?? []);
    // A branch that keeps undeclared keys admits any value under this name. CEL rules need the type, though.
    const isUndeclared = branches.some((branch) => branch[OPEN] && !propertyOf(branch, name));
    if (isUndeclared && !branches.some(hasRules)) {
      return [name, { ...anyValue(), description: variants[0]?.description }];
    }
    const field = unite(variants, `${path}.${name}`);
    // The server would put one branch's default into objects of the others.
    return [name, variants.length < branches.length ? { ...field, default: undefined } : field];
  });
  const required = [...names].filter((name) => branches.every((branch) => branch.required?.includes(name)));
  return {
    type: 'object',
    properties: Object.fromEntries(properties),
    required: required.length > 0 ? required : undefined,
    anyOf: branches.map(demandsOf),
    [OPEN]: branches.some((branch) => branch[OPEN]) || undefined,
  };
}

function demandsOf({ required, properties = {} }: Field): Field {
  const tags = Object.entries(properties).flatMap(([name, field]): [string, Field][] =>
    field.enum ? [[name, { enum: field.enum }]] : [],
  );
  return { required, properties: tags.length > 0 ? Object.fromEntries(tags) : undefined };
}
