/** Something that can stand in one LinkedList at a time. The fields are the LinkedList's. */
export class ListNode {
  line: object | undefined;
  previous: this | undefined;
  next: this | undefined;
}

/** A set in order of arrival. Taking the first of a large Set again and again is not constant time. */
export class LinkedList<T extends ListNode> {
  first: T | undefined;
  size = 0;
  #last: T | undefined;

  has(item: T): boolean {
    return item.line === this;
  }

  add(item: T): void {
    if (item.line === this) return;
    item.line = this;
    item.previous = this.#last;
    if (this.#last) this.#last.next = item;
    else this.first = item;
    this.#last = item;
    this.size++;
  }

  delete(item: T): void {
    const { line, previous, next } = item;
    if (line !== this) return;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.#last = previous;
    item.line = item.previous = item.next = undefined;
    this.size--;
  }
}
