import { isEqual } from '../base/json.ts';
import { anyValue, FieldError, OPEN, type Field } from './field.ts';
import { patternOfWords } from './pattern.ts';

/**
 * One field that admits all that any of the branches does. A CRD gives each field a single type, so it may
 * admit more, and the operator's own schema refuses the rest.
 */
export function unite(branches: readonly Field[], path: string): Field {
  const values = branches.filter((branch) => branch.type !== 'null');
  if (values.length === 0) throw new FieldError(path, 'it has no value but null. Give it a type');
  const united = uniteValues(values, path);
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
  if (branches.some((branch) => branch[OPEN] && !branch.type)) return anyValue();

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
  if (branches.some((branch) => !branch.properties)) return { type: 'object', [OPEN]: true };
  const names = new Set(branches.flatMap((branch) => Object.keys(branch.properties ?? {})));
  const properties = [...names].map((name): [string, Field] => {
    const variants = branches.flatMap((branch) => branch.properties?.[name] ?? []);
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
