// The options that point into an object: `scale` and `selectableFields`.
import type { VersionSettings } from '../api/resource.ts';
import { closestName } from '../base/spelling.ts';
import { OPEN, propertyOf, valuesOf, type Field } from './field.ts';

const STEP = /\.([^.[\]]+)|\['([^']+)'\]/g;
const MAX_SELECTABLE_FIELDS = 8;

interface Demand {
  readonly types: readonly string[];
  /** The top-level fields under which the path must be. */
  readonly under?: readonly string[];
  /** Whether it may lead into a part of the object that has no schema. */
  readonly mayBeUntyped?: boolean;
}

function pathProblem(
  option: string,
  path: unknown,
  root: Field,
  { types, under, mayBeUntyped }: Demand,
): string | undefined {
  const subject = `${option} is ${JSON.stringify(path)}`;
  if (typeof path !== 'string' || !path.startsWith('.') || path.replace(STEP, '') !== '') {
    return `${subject}, but must be a path like ".spec.replicas", with no list in it`;
  }
  const names = [...path.matchAll(STEP)].map(([, plain, quoted]) => plain ?? quoted ?? '');
  if (under && !under.some((name) => path.startsWith(`.${name}.`))) {
    return `${subject}, but must be under ${under.map((name) => `.${name}`).join(' or ')}`;
  }
  let field = root;
  for (const name of names) {
    const next = propertyOf(field, name) ?? valuesOf(field);
    if (!next && field[OPEN] && mayBeUntyped) return undefined;
    if (!next) {
      const meant = closestName(name, Object.keys(field.properties ?? {}));
      return `${subject}, but the schema has no ${name} there${meant ? `. Did you mean ${meant}?` : ''}`;
    }
    field = next;
  }
  if (field.type ? types.includes(field.type) : mayBeUntyped) return undefined;
  return `${subject}, which is of type ${field.type ?? 'unknown'}, but must be ${types.join(' or ')}`;
}

export function scaleProblem(scale: NonNullable<VersionSettings['scale']>, root: Field): string | undefined {
  const check = (option: keyof typeof scale, types: string[], under: string[]): string | undefined =>
    pathProblem(`scale.${option}`, scale[option], root, { types, under, mayBeUntyped: true });
  return (
    check('specReplicasPath', ['integer', 'number'], ['spec']) ??
    check('statusReplicasPath', ['integer', 'number'], ['status']) ??
    (scale.labelSelectorPath === undefined
      ? undefined
      : check('labelSelectorPath', ['string'], ['spec', 'status']))
  );
}

export function selectableFieldsProblem(paths: readonly string[], root: Field): string | undefined {
  if (paths.length > MAX_SELECTABLE_FIELDS)
    return `selectableFields may have ${MAX_SELECTABLE_FIELDS} paths at most`;
  const twin = paths.find((path, at) => paths.indexOf(path) < at);
  if (twin) return `selectableFields has ${twin} twice`;
  const types = ['string', 'integer', 'boolean'];
  return paths.map((path, at) => pathProblem(`selectableFields[${at}]`, path, root, { types })).find(Boolean);
}
