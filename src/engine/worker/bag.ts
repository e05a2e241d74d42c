/**
 * An unordered collection for things that come and go thousands of times a second. A `Set` would do, but the tables
 * that it outgrows keep their members alive until a full collection, which made up a tenth of a busy worker's time.
 */
export class Bag<T extends { place: number }> {
  readonly items: T[] = [];

  add(item: T): void {
    item.place = this.items.push(item) - 1;
  }

  delete(item: T): void {
    if (this.items[item.place] !== item) return;
    const last = this.items.pop()!;
    if (last !== item) this.items[(last.place = item.place)] = last;
  }
}
