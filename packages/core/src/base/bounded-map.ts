/** A Map that forgets the entries set longest ago once it is full. */
export class BoundedMap<K, V> extends Map<K, V> {
  readonly #limit: number;

  constructor(limit: number) {
    super();
    this.#limit = limit;
  }

  override set(key: K, value: V): this {
    this.delete(key);
    if (this.size >= this.#limit) this.#makeRoom();
    return super.set(key, value);
  }

  /** A hundredth goes at once, since finding a Map's first entry means skipping all that were deleted before it. */
  #makeRoom(): void {
    let left = Math.ceil(this.#limit / 100);
    for (const key of this.keys()) {
      if (left-- === 0) return;
      this.delete(key);
    }
  }
}
