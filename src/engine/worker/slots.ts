/** A place in the line for having the worker to oneself. */
export interface Turn {
  granted: Promise<void>;
  /** False if it has been granted already. */
  withdraw(): boolean;
}

/** A worker's capacity. A lease takes a slot for each job that it runs, and gives them back. */
export class Slots {
  #size: number;
  #used = 0;
  /** Leases that wait to have the worker to themselves, and whether one has it. */
  readonly #loners: (() => void)[] = [];
  #isExclusive = false;
  /** What wakes each lease that has kept jobs for slots about to come free, and the timer that ends its booking. */
  readonly #bookings = new Map<() => void, NodeJS.Timeout>();
  readonly #onFree: () => void;

  constructor(size: number, onFree: () => void) {
    this.#size = size;
    this.#onFree = onFree;
  }

  get size(): number {
    return this.#size;
  }

  set size(size: number) {
    this.#size = size;
    this.#onFree();
  }

  get free(): number {
    return this.#isExclusive || this.#loners.length > 0 ? 0 : Math.max(0, this.#size - this.#used);
  }

  /** The free slots for which a new lease may be taken. */
  get unbooked(): number {
    return this.#bookings.size > 0 ? 0 : this.free;
  }

  /** Gives a lease first call on slots. That runs out, in case the lease is stuck. */
  book(wake: () => void, duration: number): void {
    clearTimeout(this.#bookings.get(wake));
    this.#bookings.set(wake, setTimeout(() => this.unbook(wake), duration).unref());
  }

  unbook(wake: () => void): void {
    const timer = this.#bookings.get(wake);
    if (!timer) return;
    clearTimeout(timer);
    this.#bookings.delete(wake);
    this.#onFree();
  }

  /** Answers how many it got. */
  take(wanted: number): number {
    const count = Math.max(0, Math.min(wanted, this.free));
    this.#used += count;
    return count;
  }

  give(count: number): void {
    if (count === 0) return;
    this.#used -= count;
    this.#passOn();
  }

  /** Frees a taken slot during a wait. It is taken back whether or not one is free, so what follows must be brief. */
  async lend<T>(wait: () => Promise<T>): Promise<T> {
    if (this.#isExclusive) return wait();
    this.give(1);
    return wait().finally(() => this.#used++);
  }

  /** Trades the slots that a lease holds for one slot with no other in use, until that is given back. */
  takeAlone(held: number): Turn {
    let grant!: () => void;
    const granted = new Promise<void>((resolve) => (grant = resolve));
    this.#loners.push(grant);
    this.#used -= held;
    this.#passOn();
    const withdraw = (): boolean => {
      const at = this.#loners.indexOf(grant);
      if (at < 0) return false;
      this.#loners.splice(at, 1);
      this.#onFree();
      return true;
    };
    return { granted, withdraw };
  }

  #passOn(): void {
    if (this.#used === 0) {
      const loner = this.#loners.shift();
      this.#isExclusive = loner !== undefined;
      this.#used = Number(this.#isExclusive);
      loner?.();
    }
    for (const wake of this.#bookings.keys()) wake();
    this.#onFree();
  }
}
