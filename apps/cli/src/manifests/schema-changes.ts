// The changes to a schema that refuse, prune or alter what it used to store, or that surprise its readers.
import { isAnyValue, isEqual, OPEN, propertyOf, RULES, valuesOf, type Field } from '@kubeactor/core';

const show = (value: unknown): string => JSON.stringify(value);

function typeOf(field: Field): string {
  return field['x-kubernetes-int-or-string'] ? 'int-or-string' : (field.type ?? 'any value');
}

/** A bound as an inclusive or exclusive upper limit. With a sign of -1, it is the lower bound, negated. */
function limitOf(field: Field, sign: 1 | -1): { value: number; isExclusive: boolean } {
  const value = sign * (sign > 0 ? (field.maximum ?? Infinity) : (field.minimum ?? -Infinity));
  const isExclusive = (sign > 0 ? field.exclusiveMaximum : field.exclusiveMinimum) === true;
  if (field.type !== 'integer') return { value, isExclusive };
  const ofFormat = field.format === 'int32' ? 2 ** 31 - (sign > 0 ? 1 : 0) : Infinity;
  return {
    value: Math.min(ofFormat, isExclusive ? Math.ceil(value) - 1 : Math.floor(value)),
    isExclusive: false,
  };
}

function boundChanges(before: Field, after: Field): string[] {
  const changes: string[] = [];
  const narrowed = (
    name: string,
    old: number | string | undefined,
    current: number | string | undefined,
  ): number =>
    changes.push(
      old === undefined
        ? `it has a new ${name} of ${current}`
        : `its ${name} narrowed from ${old} to ${current}`,
    );
  for (const [sign, name] of [
    [-1, 'minimum'],
    [1, 'maximum'],
  ] as const) {
    const [old, current] = [limitOf(before, sign), limitOf(after, sign)];
    const worded = ({ value, isExclusive }: typeof old): string | undefined =>
      value === Infinity ? undefined : `${sign * value + 0}${isExclusive ? ' (exclusive)' : ''}`;
    if (
      current.value < old.value ||
      (current.value === old.value && current.isExclusive && !old.isExclusive)
    ) {
      narrowed(name, worded(old), worded(current));
    }
  }
  for (const name of ['minLength', 'minItems', 'minProperties'] as const) {
    if ((after[name] ?? 0) > (before[name] ?? 0)) narrowed(name, before[name], after[name]);
  }
  for (const name of ['maxLength', 'maxItems', 'maxProperties'] as const) {
    if ((after[name] ?? Infinity) < (before[name] ?? Infinity)) narrowed(name, before[name], after[name]);
  }
  const step = before.multipleOf ?? (before.type === 'integer' ? 1 : NaN);
  if (after.multipleOf && !Number.isInteger(step / after.multipleOf))
    narrowed('multipleOf', before.multipleOf, after.multipleOf);
  return changes;
}

/** A field's values, if it lists them: in an enum, or in the pattern that `toCrd` gives for a nullable one. */
function choicesOf({ enum: values, pattern = '' }: Field): unknown[] | undefined {
  const words = /^\^\(((?:\\\W|[^\\^$.*+?()[\]{}])*)\)\$$/.exec(pattern)?.[1];
  return values ?? words?.split(/(?<!\\)\|/).map((word) => word.replace(/\\(.)/g, '$1'));
}

function valueChanges(before: Field, after: Field): string[] {
  const [old, current] = [choicesOf(before), choicesOf(after)];
  const changes = boundChanges(before, after);
  if (current && !old) changes.push(`it now takes only ${current.map(show).join(', ')}`);
  const lost = current ? (old ?? []).filter((value) => !current.some((kept) => isEqual(kept, value))) : [];
  if (lost.length > 0) changes.push(`its enum no longer has ${lost.map(show).join(', ')}`);
  if (after.pattern && after.pattern !== before.pattern && !current) {
    changes.push(`it has the new pattern ${show(after.pattern)}, which may refuse stored values`);
  }
  if (after.type === 'string' && after.format && after.format !== before.format)
    changes.push(`it has the new format ${after.format}`);
  if (before.nullable && !after.nullable) changes.push('it can no longer be null');
  if (before.default !== undefined && !isEqual(before.default, after.default)) {
    changes.push(
      `its default of ${show(before.default)} ${after.default === undefined ? 'was removed' : `changed to ${show(after.default)}`}`,
    );
  }
  return changes;
}

/** What cannot be compared is reported when it is new. */
function ruleChanges(before: Field, after: Field): string[] {
  const isKnown = (item: unknown, list: readonly unknown[] = []): boolean =>
    list.some((other) => isEqual(item, other));
  const rulesOf = (field: Field): string[] =>
    (field[RULES] ?? []).map(({ rule }) => rule.replace(/\s+/g, ' ').trim());
  const changes = rulesOf(after)
    .filter((rule) => !isKnown(rule, rulesOf(before)))
    .map((rule) => `it has the new CEL rule ${show(rule)}, which may refuse stored values`);
  // An int-or-string's anyOf only repeats its type.
  const hasAnyOf = after.anyOf !== undefined && !after['x-kubernetes-int-or-string'];
  const narrowed = {
    anyOf: hasAnyOf && !before.anyOf?.every((branch) => isKnown(branch, after.anyOf)),
    oneOf: after.oneOf !== undefined && !isEqual(before.oneOf, after.oneOf),
    allOf: after.allOf?.some((part) => !isKnown(part, before.allOf)),
    not: after.not !== undefined && !isEqual(before.not, after.not),
  };
  for (const [name, isNarrowed] of Object.entries(narrowed)) {
    if (isNarrowed) changes.push(`its ${name} changed, which may refuse stored values`);
  }
  const merging = {
    'x-kubernetes-list-type': 'atomic',
    'x-kubernetes-list-map-keys': [],
    'x-kubernetes-map-type': 'granular',
  };
  for (const [name, byDefault] of Object.entries(merging) as [keyof typeof merging, unknown][]) {
    const [old, current] = [before[name] ?? byDefault, after[name] ?? byDefault];
    if (!isEqual(old, current)) changes.push(`its ${name} changed from ${show(old)} to ${show(current)}`);
  }
  return changes;
}

/** Each is the field's path, a colon, and what happened to it. */
export function schemaChanges(before: Field, after: Field, path = ''): string[] {
  const at = (where: string, change: string): string => `${where || 'the whole object'}: ${change}`;
  const below = (name: string): string => (path ? `${path}.${name}` : name);
  if (typeOf(before) !== typeOf(after))
    return [at(path, `its type changed from ${typeOf(before)} to ${typeOf(after)}`)];

  const changes = [...valueChanges(before, after), ...ruleChanges(before, after)].map((change) =>
    at(path, change),
  );
  for (const name of after.required ?? []) {
    // The server fills a default in before it checks, also when it reads what is stored.
    const wasAlwaysThere = before.required?.includes(name) === true;
    if (!wasAlwaysThere && propertyOf(after, name)?.default === undefined)
      changes.push(at(below(name), 'it is newly required'));
  }
  for (const [name, old] of Object.entries(before.properties ?? {})) {
    const current = propertyOf(after, name) ?? valuesOf(after);
    changes.push(
      ...(current ? schemaChanges(old, current, below(name)) : [at(below(name), 'it was removed')]),
    );
  }
  if (before.items && after.items) changes.push(...schemaChanges(before.items, after.items, `${path}[]`));

  const [oldValues, values] = [before, after].map(otherFieldsOf);
  if (oldValues && !values) changes.push(at(path, 'it no longer keeps undeclared fields'));
  if (oldValues && values && !isAnyValue(values))
    changes.push(...schemaChanges(oldValues, values, `${path}[*]`));
  return changes;
}

/** The schema of the fields that an object does not name, if it keeps them. */
function otherFieldsOf(field: Field): Field | undefined {
  return valuesOf(field) ?? (field[OPEN] || field.additionalProperties ? { [OPEN]: true } : undefined);
}
