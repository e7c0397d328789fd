/** A CEL expression. Operators, member calls and macros are all calls, with any receiver as the first argument. */
export type Expression =
  | { readonly kind: 'literal'; readonly value: unknown }
  | { readonly kind: 'variable'; readonly name: string }
  | { readonly kind: 'field'; readonly of: Expression; readonly name: string; readonly isOptional: boolean }
  | { readonly kind: 'call'; readonly name: string; readonly args: readonly Expression[] };

const TOKEN =
  /\/\/.*|[rR]?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\d+(?:\.\d+)?(?:e[-+]?\d+)?|\w+|[<>=!]=|&&|\|\||\.\?|\S/g;

/** From the loosest to the tightest. */
const OPERATORS = [['||'], ['&&'], ['==', '!=', '<', '<=', '>', '>=', 'in'], ['+', '-'], ['*', '/', '%']];

const call = (name: string, ...args: Expression[]): Expression => ({ kind: 'call', name, args });

/** Reads the everyday part of CEL, and throws on the rest, such as map literals. */
export function parseCel(source: string): Expression {
  const tokens = (source.match(TOKEN) ?? []).filter((token) => !token.startsWith('//')).reverse();
  const take = (...wanted: string[]): string | undefined =>
    wanted.includes(tokens.at(-1) ?? '') ? tokens.pop() : undefined;
  const demand = (wanted: RegExp): string => {
    const token = tokens.pop() ?? '';
    if (!wanted.test(token)) throw new SyntaxError(`Unexpected "${token}" in ${source}`);
    return token;
  };

  function conditional(): Expression {
    const condition = binary(0);
    if (!take('?')) return condition;
    const whenTrue = conditional();
    demand(/^:$/);
    return call('?', condition, whenTrue, conditional());
  }

  function binary(level: number): Expression {
    const operators = OPERATORS[level];
    if (!operators) return unary();
    let left = binary(level + 1);
    for (let operator; (operator = take(...operators));) left = call(operator, left, binary(level + 1));
    return left;
  }

  function unary(): Expression {
    if (take('!')) return call('!', unary());
    if (take('-')) return call('-', { kind: 'literal', value: 0 }, unary());
    let value = primary();
    for (let step; (step = take('.', '.?', '['));) {
      if (step === '[') {
        value = call('index', value, ...listUpTo(']'));
        continue;
      }
      const name = demand(/^\w+$/);
      value = take('(')
        ? call(name, value, ...listUpTo(')'))
        : { kind: 'field', of: value, name, isOptional: step === '.?' };
    }
    return value;
  }

  function primary(): Expression {
    if (take('[')) return call('list', ...listUpTo(']'));
    if (take('(')) return call('group', ...listUpTo(')'));
    const token = demand(/^[\w"']/);
    if (/^(?:\d|true$|false$|null$)/.test(token)) return { kind: 'literal', value: JSON.parse(token) };
    if (/^["'][^\\]*$/.test(token)) return { kind: 'literal', value: token.slice(1, -1) };
    if (/["']$/.test(token)) return call('escaped text');
    return take('(') ? call(token, ...listUpTo(')')) : { kind: 'variable', name: token };
  }

  function listUpTo(closer: string): Expression[] {
    const items: Expression[] = [];
    while (!take(closer)) {
      items.push(conditional());
      take(',');
    }
    return items;
  }

  const expression = conditional();
  demand(/^$/);
  return expression;
}
