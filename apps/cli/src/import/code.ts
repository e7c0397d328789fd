// Pieces of TypeScript source. Whatever text comes from a CRD goes through one of these, and so stays text.
import { isJsonObject } from '@kubeactor/core';

const MAX_INLINE_CHARS = 90;
/** Characters that would end a line, or would not show. */
const INVISIBLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\ufeff]/gu;

/** Source to be put into a literal as it is. */
export class Code {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

export const indent = (source: string): string => source.replace(/\n(?!\n)/g, '\n  ');

export function pascalCase(text: string): string {
  return text.replace(
    /[^A-Za-z0-9]*([A-Za-z0-9]?)([A-Za-z0-9]*)/g,
    (_, first: string, rest: string) => first.toUpperCase() + rest,
  );
}

export function quoted(text: string): string {
  // The command's own loader rewrites `import.meta` wherever it stands.
  const json = JSON.stringify(text)
    .replace(INVISIBLE, escaped)
    .replaceAll('import.meta', 'import\\u002emeta');
  if (text.includes("'") && !text.includes('"')) return json;
  return `'${json.slice(1, -1).replace(/\\.|'/g, (piece) => (piece === '\\"' ? '"' : piece === "'" ? "\\'" : piece))}'`;
}

/** A property's name in a type. */
export function nameOf(key: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : quoted(key);
}

/** Items between brackets, on one line if they are short. */
function bracketed(opener: string, items: readonly string[], closer: string): string {
  const inline = items.join(', ');
  if (inline.length > MAX_INLINE_CHARS || inline.includes('\n')) {
    return `${opener}${indent(items.map((item) => `\n${item},`).join(''))}\n${closer}`;
  }
  return opener === '{' && inline ? `{ ${inline} }` : opener + inline + closer;
}

function linesOf(text: string): string {
  return text
    .split(/(?<=\n)(?=[^\n])/)
    .map(quoted)
    .join(' +\n');
}

function property(key: string, value: unknown): string {
  // In a literal, a plain `__proto__` would set the prototype.
  const name = key === '__proto__' ? `[${quoted(key)}]` : nameOf(key);
  const source = literal(value);
  const startsBelow = typeof value === 'string' && source.length > MAX_INLINE_CHARS;
  return startsBelow ? `${name}:${indent(`\n${source}`)}` : `${name}: ${source}`;
}

/** A JSON value, in which `Code` may stand. Fields that are `undefined` are left out. */
export function literal(value: unknown): string {
  if (value instanceof Code) return value.source;
  if (typeof value === 'string') return value.length > MAX_INLINE_CHARS ? linesOf(value) : quoted(value);
  if (Array.isArray(value)) return bracketed('[', value.map(literal), ']');
  if (!isJsonObject(value)) return JSON.stringify(value);
  const given = Object.entries(value).filter(([, field]) => field !== undefined);
  return bracketed(
    '{',
    given.map(([key, field]) => property(key, field)),
    '}',
  );
}

/** A method call to append. */
export function call(method: string, argument: unknown): string {
  const source = literal(argument);
  const isLongText = typeof argument === 'string' && source.length > MAX_INLINE_CHARS;
  return isLongText ? `.${method}(${indent(`\n${source},`)}\n)` : `.${method}(${source})`;
}

/** A doc comment with its line break, or nothing if there is no text. `tags` are lines that start with a real tag. */
export function docComment(text = '', tags: readonly (readonly [tag: string, text: string])[] = []): string {
  // A word that starts with @ would be a tag, or even a directive to the compiler.
  const safeLines = (raw: string): string[] =>
    raw
      .trim()
      .split(/\r\n|[\n\r\u2028\u2029]/)
      .map((line) =>
        line
          .replaceAll('\t', '  ')
          .replace(INVISIBLE, escaped)
          .replaceAll('*/', '*\\/')
          .replace(/(?<![\w.])@/g, '\\@')
          .trimEnd(),
      );
  const lines = [
    ...(text.trim() ? safeLines(text) : []),
    ...tags.map(([tag, said]) => `@${tag} ${safeLines(said).join(' ')}`.trimEnd()),
  ];
  if (lines.length <= 1) return lines.map((line) => `/** ${line} */\n`).join('');
  return `/**\n${lines.map((line) => ` * ${line}`.trimEnd()).join('\n')}\n */\n`;
}
