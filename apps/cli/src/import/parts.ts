import { isJsonObject, valuesOf, type Field } from '@kubeactor/core';
import { pascalCase } from './code.ts';

/** One distinct piece of a CRD's schemas, however many fields have it. */
export interface Part {
  /** Without what belongs to each use. */
  readonly field: Field;
  /** The steps that lead to its first use. */
  readonly path: readonly string[];
  uses: number;
}

function singularOf(name: string): string {
  return name.replace(/ies$/, 'y').replace(/(?<=ss|x|[cs]h)es$|(?<![sui]|ia)s$/, '');
}

function sortedKeys(_key: string, value: unknown): unknown {
  return isJsonObject(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
}

/** Finds the pieces that a CRD's schemas repeat, and gives out names for them. */
export class Parts {
  readonly #kind: string;
  readonly #sharedOf: (field: Field) => Field;
  readonly #byContent = new Map<string, Part>();
  readonly #taken: Set<string>;

  /** `sharedOf` takes from a field what its uses need not have in common, such as its own description. */
  constructor(kind: string, sharedOf: (field: Field) => Field, taken: readonly string[]) {
    this.#kind = kind;
    this.#sharedOf = sharedOf;
    this.#taken = new Set([kind, ...taken]);
  }

  #contentOf(field: Field): string {
    return JSON.stringify(this.#sharedOf(field), sortedKeys);
  }

  /** Counts a use of a field. What is inside a repeated part counts once, as it will be written once. */
  add(field: Field, path: readonly string[]): void {
    const content = this.#contentOf(field);
    const part = this.#byContent.get(content) ?? { field: this.#sharedOf(field), path, uses: 0 };
    this.#byContent.set(content, part);
    if (part.uses++ > 0) return;
    for (const [name, child] of Object.entries(field.properties ?? {})) this.add(child, [...path, name]);
    const item = field.items ?? valuesOf(field);
    if (item) this.add(item, [...path.slice(0, -1), singularOf(path.at(-1) ?? '')]);
  }

  of(field: Field): Part {
    return this.#byContent.get(this.#contentOf(field)) ?? { field: this.#sharedOf(field), path: [], uses: 1 };
  }

  /** The kind's name and as few of the path's last steps as make a name that is still free. */
  newName(path: readonly string[]): string {
    const tails = path.slice(-4).map((_, at) => path.slice(-at - 1));
    const names = tails.map((tail) => this.#kind + tail.map(pascalCase).join(''));
    let name = names.find((candidate) => !this.#taken.has(candidate));
    for (let number = 2; name === undefined || this.#taken.has(name); number++)
      name = `${names[0] ?? this.#kind}${number}`;
    this.#taken.add(name);
    return name;
  }
}
