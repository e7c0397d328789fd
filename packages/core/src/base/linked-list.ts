/** The base of whatever goes in a LinkedList. It can be in one list at a time, and only that list sets these fields. */
export class ListNode {
  list: object | undefined;
  previous: this | undefined;
  next: this | undefined;
}

/** A queue from which any item can be removed in constant time. A large Set gets slow when its first item is taken again and again. */
export class LinkedList<T extends ListNode> {
  first: T | undefined;
  size = 0;
  #last: T | undefined;

  has(item: T): boolean {
    return item.list === this;
  }

  add(item: T): void {
    if (item.list === this) return;
    item.list = this;
    item.previous = this.#last;
    if (this.#last) this.#last.next = item;
    else this.first = item;
    this.#last = item;
    this.size++;
  }

  delete(item: T): void {
    const { list, previous, next } = item;
    if (list !== this) return;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.#last = previous;
    item.list = item.previous = item.next = undefined;
    this.size--;
  }
}
