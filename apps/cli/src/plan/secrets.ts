import { ensure, getField, isEqual, isJsonObject, type JsonObject, type KubeObject } from '@kubeactor/core';

const HIDDEN = '(hidden)';
const CHANGED = '(hidden, changed)';
/** A shorter value, such as `true` or `admin`, would be found where it was never copied to. */
const MIN_LENGTH = 8;
/** Of one line of a value. Shorter ones, such as `kind: Config`, are mostly the frame around a secret. */
const MIN_LINE_LENGTH = 16;
/** Holds a copy of all that was applied. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

function isSecretField([top, field, name]: readonly string[]): boolean {
  return top === 'data' || top === 'stringData' || (field === 'annotations' && name === LAST_APPLIED);
}

/** The texts in which a value may be copied. One of several lines may be indented, or have its line breaks escaped. */
function formsOf(bytes: Buffer): string[] {
  const text = bytes.toString().trim();
  const lines = text.split('\n').map((line) => line.trim());
  const plain =
    text.length < MIN_LENGTH ? [] : [text, JSON.stringify(text).slice(1, -1), encodeURIComponent(text)];
  // A key or a keystore is no text, so only its bytes give its base64.
  return [
    bytes.toString('base64'),
    ...plain,
    ...lines.filter(({ length }) => length >= MIN_LINE_LENGTH),
  ].filter(({ length }) => length >= MIN_LENGTH);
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
      ensure(this.#values, form.slice(0, MIN_LENGTH), () => new Set<string>()).add(form);
  }

  hideIn(text: string, mark = HIDDEN): string {
    if (this.#values.size === 0) return text;
    let shown = '';
    let from = 0;
    for (let at = 0; at + MIN_LENGTH <= text.length; at++) {
      for (const value of this.#values.get(text.slice(at, at + MIN_LENGTH)) ?? []) {
        if (!text.startsWith(value, at)) continue;
        if (at >= from) shown += text.slice(from, at) + mark;
        from = Math.max(from, at + value.length);
      }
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
        return Object.fromEntries(
          Object.entries(value).map(([name, field]) => [name, copy(field, oldAt(name), [...path, name])]),
        );
      }
      const hasChanged = old !== undefined && !isEqual(old, value);
      if (isSecret && isSecretField(path)) return hasChanged ? CHANGED : HIDDEN;
      if (typeof value !== 'string') return value;
      const shown = this.hideIn(value);
      return hasChanged && typeof old === 'string' && this.hideIn(old) === shown
        ? this.hideIn(value, CHANGED)
        : shown;
    };
    return copy(object, earlier, []);
  }
}
