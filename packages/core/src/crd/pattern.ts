/** An escape, whole: a surrogate pair, a code, a control letter, a Unicode property, or one character. */
const ESCAPE = String.raw`\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\{\w+\}|\\u[\da-fA-F]{4}|\\x[\da-fA-F]{2}|\\c[A-Za-z]|\\[pP]\{[^}]*\}|\\[^]`;
/** An escape, a character class, the opening of a look-around or a named group, a count, or one character. */
const TOKEN = new RegExp(
  String.raw`${ESCAPE}|\[(?:\\[^]|[^\]\\])*\]|\(\?<?[=!]|\(\?<[^>]+>|\{\d+(?:,\d*)?\}|[^]`,
  'gu',
);
const CLASS_MEMBER = new RegExp(String.raw`\\[0-3]?[0-7]{1,2}|${ESCAPE}|[^]`, 'gu');
const LOOK_AROUND = /^\(\?<?[=!]$/;
const BACK_REFERENCE = /^\\[1-9k]$/;
const SET_ESCAPE = /^\\(?:[dDsSwW]$|[pP]\{)/;
const COUNT = /^\{(\d+)(,?)(\d*)\}$/;
/** RE2 knows general categories, such as \p{Lu}, but neither JavaScript's longer names nor half a character. */
const NO_EQUIVALENT = /\\[pP]\{(?:[^}]{3}|LC|Cn)|\\x\{d[89a-f]\w\w\}/i;
/** JavaScript's \s has these, and RE2's does not. */
const MORE_SPACES = String.raw`\v\x{FEFF}\p{Z}`;
/** RE2 refuses a larger count, and multiplies those that are nested. */
const MAX_COUNT = 1_000;

/**
 * The pattern in the syntax of the server's engine, RE2. It matches all that the original does, and perhaps a
 * little more. It is `undefined` if that engine has no equivalent.
 */
export function toRe2(pattern: string): string | undefined {
  const tokens = pattern.match(TOKEN) ?? [];
  if (tokens.some((token) => LOOK_AROUND.test(token) || BACK_REFERENCE.test(token))) return undefined;
  const translated = withSmallCounts(tokens.map(translate)).join('');
  return NO_EQUIVALENT.test(translated) ? undefined : translated;
}

function translate(token: string): string {
  if (token === '\\s') return `[${MORE_SPACES}\\s]`;
  if (token.startsWith('[')) return translateClass(token);
  if (token.startsWith('(?<')) return /^\(\?<\w+>$/.test(token) ? token : '(';
  return token === '\\b' || token === '\\B' ? token : translateEscape(token);
}

const byCode = (code: number): string => `\\x{${code.toString(16)}}`;

function translateEscape(token: string): string {
  if (!token.startsWith('\\') || SET_ESCAPE.test(token)) return token;
  const [, high, low] = /^\\u(\w{4})\\u(\w{4})$/.exec(token) ?? [];
  if (high && low) return String.fromCharCode(parseInt(high, 16), parseInt(low, 16));
  if (/^\\u./.test(token)) return `\\x{${token.slice(2).replace(/[{}]/g, '')}}`;
  if (/^\\c./.test(token)) return byCode(token.charCodeAt(2) % 32);
  if (/^\\[1-7]$/.test(token)) return byCode(Number(token[1]));
  if (token === '\\b') return byCode(8);
  if (token === '\\c') return '\\\\c';
  // JavaScript reads any other escaped letter as the letter. RE2 refuses it, or gives it a meaning.
  return /^\\(?:x..|[0-7]+|[fnrtv]|[ -/:-@[-`{-~])$/.test(token) ? token : token.slice(1);
}

function translateClass(token: string): string {
  if (token === '[^]') return '[\\s\\S]';
  if (token === '[]') return '[^\\s\\S]';
  const opening = token.startsWith('[^') ? '[^' : '[';
  const members: string[] = token.slice(opening.length, -1).match(CLASS_MEMBER) ?? [];
  const needsSpaces = opening === '[' && !members.includes('\\S');
  const translated = members.map((member, at) => {
    const next = members[at + 1] ?? '';
    if (member === '\\s' && needsSpaces) return `${MORE_SPACES}\\s`;
    // RE2 would read a range that ends in a set, or a name such as [:alpha:].
    const endsRange = at > 0 && !SET_ESCAPE.test(members[at - 1] ?? '') && members[at - 2] !== '-';
    if (member === '-' && endsRange && SET_ESCAPE.test(next)) return '\\-';
    return member === '[' && next === ':' ? '\\[' : translateEscape(member);
  });
  const set = `${opening}${translated.join('')}]`;
  return opening === '[^' && members.includes('\\S') ? `(?:${set}|[${MORE_SPACES}])` : set;
}

/** Takes the upper limit off each count that RE2 would refuse. */
function withSmallCounts(tokens: readonly string[]): string[] {
  /** For each open group, the most times that anything in it is repeated. */
  const groups = [1];
  let repeatsOfLast = 1;
  return tokens.map((token) => {
    const [, least, comma, most] = COUNT.exec(token) ?? [];
    let result = token;
    if (least !== undefined) {
      const room = Math.floor(MAX_COUNT / repeatsOfLast);
      let times = Number(most || least);
      result = `{${Number(least)}${comma}${most && Number(most)}}`;
      if (times > room) {
        times = Math.min(Number(least), room);
        result = `{${times},}`;
      }
      repeatsOfLast *= Math.max(times, 1);
    } else if (token.startsWith('(')) {
      groups.push((repeatsOfLast = 1));
    } else {
      repeatsOfLast = token === ')' ? (groups.pop() ?? 1) : 1;
    }
    groups.push(Math.max(groups.pop() ?? 1, repeatsOfLast));
    return result;
  });
}

/** A pattern that matches all that this one does, and perhaps more. */
export function withoutLookArounds(pattern: string): string {
  let depth = 0;
  let kept = '';
  for (const token of pattern.match(TOKEN) ?? []) {
    if (LOOK_AROUND.test(token) || (depth > 0 && token.startsWith('('))) depth++;
    else if (depth === 0) kept += token;
    else if (token === ')') depth--;
  }
  return kept;
}

export function patternOfWords(words: readonly string[]): string {
  return `^(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|')})$`;
}
