import {
  ensure,
  getField,
  isEqual,
  isJsonObject,
  slugOf,
  type JsonObject,
  type KubeObject,
} from '@kubeactor/core';

const HIDDEN = '(hidden)';
const CHANGED = '(hidden, changed)';
/** A shorter value would be found inside words that it was never copied to, so it is looked for only as a whole word. */
const MIN_LENGTH = 8;
/** A shorter value, such as `1` or `80`, is not looked for at all. */
const MIN_WORD_LENGTH = 4;
/** Nor is a short one of letters alone: `true`, `admin` and `default` are all over any plan. */
const PLAIN_WORD = /^[a-z]+$/i;
const WORD_CHARACTER = /[a-z\d]/i;
/** Of one line of a value. Shorter ones, such as `kind: Config`, are mostly the frame around a secret. */
const MIN_LINE_LENGTH = 16;
/** Holds a copy of all that was applied. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const isTextOrNumber = (value: unknown): value is string | number =>
  typeof value === 'string' || typeof value === 'number';

function isSecretField([top, field, name]: readonly string[]): boolean {
  return top === 'data' || top === 'stringData' || (field === 'annotations' && name === LAST_APPLIED);
}

function isSought(text: string): boolean {
  return text.length >= MIN_LENGTH || (text.length >= MIN_WORD_LENGTH && !PLAIN_WORD.test(text));
}

function isWholeWord(text: string, start: number, end: number): boolean {
  return !WORD_CHARACTER.test(text.charAt(start - 1) + text.charAt(end));
}

/** The texts in which a value may be copied. One of several lines may be indented, or have its line breaks escaped. */
function formsOf(bytes: Buffer): string[] {
  const text = bytes.toString().trim();
  const lines = text.split('\n').map((line) => line.trim());
  // A name must be in lower case, and may have few other characters.
  const inNames = [text.toLowerCase(), slugOf(text, Infinity)];
  const plain = isSought(text)
    ? [text, JSON.stringify(text).slice(1, -1), encodeURIComponent(text), ...inNames]
    : [];
  // A key or a keystore is no text, so only its bytes give its base64.
  const base64 = bytes.toString('base64');
  return [
    ...(base64.length >= MIN_LENGTH ? [base64] : []),
    ...plain,
    ...lines.filter(({ length }) => length >= MIN_LINE_LENGTH),
  ].filter(isSought);
}

/** Keeps out of a plan the values of every Secret that it has seen, also where code has copied them. */
export class Secrets {
  /** By their first characters, so that the cost of a search does not grow with their number. */
  readonly #values = new Map<string, Set<string>>();

  learn(object: Partial<KubeObject>): void {
    if (object.kind !== 'Secret') return;
    const { data, stringData } = object as JsonObject;
    const textsOf = (map: unknown): string[] =>
      Object.values(isJsonObject(map) ? map : {}).filter((value) => typeof value === 'string');
    const values = [
      ...textsOf(stringData).map((text) => Buffer.from(text)),
      ...textsOf(data).map((text) => Buffer.from(text, 'base64')),
    ];
    for (const form of values.flatMap(formsOf))
      ensure(
        this.#values,
        form.slice(0, form.length < MIN_LENGTH ? MIN_WORD_LENGTH : MIN_LENGTH),
        () => new Set<string>(),
      ).add(form);
  }

  hideIn(text: string, mark = HIDDEN): string {
    if (this.#values.size === 0) return text;
    let shown = '';
    let from = 0;
    for (let at = 0; at + MIN_WORD_LENGTH <= text.length; at++) {
      const length = this.#longestValueAt(text, at);
      if (length === 0) continue;
      if (at >= from) shown += text.slice(from, at) + mark;
      from = Math.max(from, at + length);
    }
    return shown + text.slice(from);
  }

  /** A copy of an object to show. A hidden value that differs from the one in `earlier` says so. */
  hide(object: JsonObject, earlier?: JsonObject): unknown {
    const isSecret = object.kind === 'Secret';
    const copy = (value: unknown, old: unknown, path: readonly string[]): unknown => {
      if (Array.isArray(value))
        return value.map((item, at) => copy(item, Array.isArray(old) ? old[at] : undefined, path));
      if (isJsonObject(value)) {
        const oldAt = (name: string): unknown => (isJsonObject(old) ? getField(old, name) : undefined);
        const shownNames = this.#hideNames([
          ...Object.keys(isJsonObject(old) ? old : {}),
          ...Object.keys(value),
        ]);
        return Object.fromEntries(
          Object.entries(value).map(([name, field]) => [
            shownNames.get(name) ?? name,
            copy(field, oldAt(name), [...path, name]),
          ]),
        );
      }
      const hasChanged = old !== undefined && !isEqual(old, value);
      if (isSecret && isSecretField(path)) return hasChanged ? CHANGED : HIDDEN;
      if (!isTextOrNumber(value)) return value;
      const text = String(value);
      const shown = this.hideIn(text);
      if (shown === text) return value;
      return hasChanged && isTextOrNumber(old) && this.hideIn(String(old)) === shown
        ? this.hideIn(text, CHANGED)
        : shown;
    };
    return copy(object, earlier, []);
  }

  /** 0 if no value starts there. */
  #longestValueAt(text: string, at: number): number {
    let longest = 0;
    for (const prefixLength of [MIN_WORD_LENGTH, MIN_LENGTH]) {
      for (const value of this.#values.get(text.slice(at, at + prefixLength)) ?? []) {
        const isFound =
          text.startsWith(value, at) &&
          (value.length >= MIN_LENGTH || isWholeWord(text, at, at + value.length));
        if (isFound) longest = Math.max(longest, value.length);
      }
    }
    return longest;
  }

  /** What to show for each of a map's keys that holds a value. Those that would look alike are numbered, in order. */
  #hideNames(names: readonly string[]): Map<string, string> {
    const shownNames = new Map<string, string>();
    const uses = new Map<string, number>();
    for (const name of new Set(names)) {
      const shown = this.hideIn(name);
      if (shown === name) continue;
      const use = (uses.get(shown) ?? 0) + 1;
      uses.set(shown, use);
      shownNames.set(name, use === 1 ? shown : `${shown} (${use})`);
    }
    return shownNames;
  }
}
