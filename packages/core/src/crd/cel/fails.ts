// The server runs CEL rules on each default when a CRD is installed. This foresees the outcome for everyday rules.
// It is not a CEL library, because every operator would have to load that for the sake of `toCrd`.
import { isEqual, isJsonObject } from '../../base/json.ts';
import { escapeName } from './names.ts';
import { parseCel, type Expression } from './parse.ts';

/** Evaluation failed, as it does on a field that is not there. */
const ERROR = Symbol('error');
/** It takes more of CEL than is known here. */
const UNKNOWN = Symbol('unknown');
/** The value of `self.?field` where there is no such field. */
const NONE = Symbol('none');

type Variables = ReadonlyMap<string, unknown>;

/** Whether the server is certain to refuse this default by this rule. It uses the default as `oldSelf` too. */
export function failsRule(rule: string, value: unknown): boolean {
  let expression: Expression;
  try {
    expression = parseCel(rule);
  } catch {
    return false;
  }
  const result = evaluate(
    expression,
    new Map([
      ['self', value],
      ['oldSelf', value],
    ]),
  );
  return result === false || result === ERROR;
}

function evaluate(expression: Expression, variables: Variables): unknown {
  switch (expression.kind) {
    case 'literal':
      return expression.value;
    case 'variable':
      return variables.has(expression.name) ? variables.get(expression.name) : UNKNOWN;
    case 'field': {
      const object = evaluate(expression.of, variables);
      if (!isJsonObject(object)) return typeof object === 'symbol' ? object : UNKNOWN;
      const key = Object.keys(object).find((name) => [name, escapeName(name)].includes(expression.name));
      if (key !== undefined) return object[key];
      return expression.isOptional ? NONE : ERROR;
    }
    case 'call':
      return evaluateCall(expression.name, expression.args, variables);
  }
}

/** `||` or `&&`: the deciding value wins, even over an error. */
function combine(values: readonly unknown[], deciding: boolean): unknown {
  return [deciding, UNKNOWN, ERROR].find((outcome) => values.includes(outcome)) ?? !deciding;
}

function evaluateCall(name: string, args: readonly Expression[], variables: Variables): unknown {
  const [first, second, third] = args;
  if (name === 'has' && first?.kind === 'field') {
    const value = evaluate({ ...first, isOptional: true }, variables);
    return value === ERROR || value === UNKNOWN ? value : value !== NONE;
  }
  const values = args.map((arg) => evaluate(arg, variables));
  const [left] = values;
  if (name === '||' || name === '&&') return combine(values, name === '||');
  if (left === ERROR || left === UNKNOWN) {
    const isStrict = name !== '?' && name !== 'orValue' && !(name in MACROS);
    return isStrict && values.includes(ERROR) ? ERROR : left;
  }
  if (name === '?') return values[left ? 1 : 2];
  if (name === 'orValue') return left === NONE ? values[1] : left;
  if (name === 'hasValue') return left !== NONE;
  const macro = Object.hasOwn(MACROS, name) ? MACROS[name] : undefined;
  if (macro && second?.kind === 'variable' && third && args.length === 3) {
    const items = isJsonObject(left) ? Object.keys(left) : left;
    if (!Array.isArray(items)) return UNKNOWN;
    const results = items.map((item) => evaluate(third, new Map([...variables, [second.name, item]])));
    if (name === 'all' || name === 'exists') return macro(results, items);
    return results.find((result) => typeof result === 'symbol') ?? macro(results, items);
  }
  if (macro || left === NONE) return UNKNOWN;
  if (values.includes(ERROR)) return ERROR;
  return values.some((value) => typeof value === 'symbol') ? UNKNOWN : apply(name, values);
}

const MACROS: Record<string, (results: unknown[], items: unknown[]) => unknown> = {
  all: (results) => combine(results, false),
  exists: (results) => combine(results, true),
  exists_one: (results) => results.filter(Boolean).length === 1,
  filter: (results, items) => items.filter((_, at) => results[at]),
  map: (results) => results,
};

function apply(name: string, values: readonly unknown[]): unknown {
  const [left, right] = values;
  const items = isJsonObject(right) ? Object.keys(right) : right;
  if (name === 'group') return left;
  if (name === 'list') return values;
  if (name === '!') return !left;
  if (name === '==' || name === '!=') return isEqual(left, right) === (name === '==');
  if (name === 'in' && Array.isArray(items)) return items.some((item) => isEqual(item, left));
  if (name === 'size' && typeof left === 'string') return Array.from(left).length;
  if (name === 'size' && typeof left === 'object' && left) return Object.keys(left).length;
  if (name === 'index' && typeof left === 'object' && left) {
    const entry = Object.entries(left).find(([key]) => key === String(right));
    return entry ? entry[1] : ERROR;
  }
  if (typeof left === 'string' && typeof right === 'string') {
    if (name === 'startsWith' || name === 'endsWith') return left[name](right);
    if (name === 'contains') return left.includes(right);
  }
  if (typeof left !== 'number' || typeof right !== 'number') return UNKNOWN;
  const results = new Map<string, unknown>([
    ['<', left < right],
    ['<=', left <= right],
    ['>', left > right],
    ['>=', left >= right],
    ['+', left + right],
    ['-', left - right],
    ['*', left * right],
    ['%', left % right],
  ]);
  return results.get(name) ?? UNKNOWN;
}
