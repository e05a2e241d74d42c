import type { Consumer, Taken } from '../backend.js';
import type { Offer } from '../runtime/committer.js';
import { Bell } from '../timing.js';

/** The queue of a `gush run`: the leases of its one flow, delivered in process. */
export class ReservedLeases implements Consumer {
  /** The next to take is last. */
  #offers: Offer[] = [];
  readonly #known = new Set<string>();
  readonly #bell = new Bell();
  readonly #isPaused: (queue: string) => boolean;
  #isSorted = true;

  constructor(isPaused: (queue: string) => boolean) {
    this.#isPaused = isPaused;
  }

  add(offer: Offer): void {
    if (this.#known.has(offer.id)) return;
    this.#known.add(offer.id);
    this.#offers.push(offer);
    this.#isSorted = false;
    this.#bell.ring();
  }

  async take(): Promise<Taken | null> {
    if (!this.#isSorted) this.#offers.sort((a, b) => b.priority - a.priority || (a.id < b.id ? 1 : -1));
    this.#isSorted = true;
    const at = this.#offers.findLastIndex(({ queue }) => !this.#isPaused(queue!));
    if (at < 0) return null;
    const offer = this.#offers.splice(at, 1)[0]!;
    this.#known.delete(offer.id);
    return { id: offer.delivery!, leases: [offer.id], async finish() {} };
  }

  wait(): Promise<void> {
    return this.#bell.wait();
  }

  async passOn(): Promise<void> {}

  async close(): Promise<void> {
    this.#bell.ring();
  }
}
