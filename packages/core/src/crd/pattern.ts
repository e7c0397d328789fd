/** An escape, a character class, the opening of a look-around, or any other one character. */
const TOKEN = /\\[^]|\[(?:\\[^]|[^\]\\])*\]|\(\?<?[=!]|[^]/g;
const LOOK_AROUND = /^\(\?<?[=!]$/;
const BACK_REFERENCE = /^\\[1-9k]$/;
const UNICODE_ESCAPE = /\\u(?:\{(\w+)\}|(\w{4}))|\\[^]/g;

/** The pattern in the syntax of the server's engine, RE2. It is `undefined` if that engine has no equivalent. */
export function toRe2(pattern: string): string | undefined {
  const tokens = pattern.match(TOKEN) ?? [];
  if (tokens.some((token) => LOOK_AROUND.test(token) || BACK_REFERENCE.test(token))) return undefined;
  // RE2 knows general categories, such as \p{Lu}, but not JavaScript's longer names.
  if (/\\[pP]\{[^}]{3}/.test(pattern)) return undefined;
  return tokens
    .map((token) => (token === '[^]' ? '[\\s\\S]' : token))
    .join('')
    .replace(UNICODE_ESCAPE, (escape, long?: string, short?: string) =>
      (long ?? short) ? `\\x{${long ?? short}}` : escape,
    );
}

/** A pattern that matches all that this one does, and perhaps more. */
export function withoutLookArounds(pattern: string): string {
  let depth = 0;
  let kept = '';
  for (const token of pattern.match(TOKEN) ?? []) {
    if (LOOK_AROUND.test(token) || (depth > 0 && token === '(')) depth++;
    else if (depth === 0) kept += token;
    else if (token === ')') depth--;
  }
  return kept;
}

export function patternOfWords(words: readonly string[]): string {
  return `^(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|')})$`;
}
