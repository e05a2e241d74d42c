export const PER_TURN = 50;
/** No more are let through while the store has this many to answer. */
const MOST_UNANSWERED = 100;
/** Whatever holds them up, a turn's worth gets through in this time. */
const PATIENCE = 50;

/**
 * Lets a burst of new flows through in order, a few in each turn of the event loop. Thousands are then built, stored
 * and forgotten in a stream, and a worker in this process that can keep up takes each without a trip through the queue.
 */
export class Turnstile {
  /** How many flows a worker here could take on now; infinite if none is worth waiting for. */
  readonly #room: () => number;
  #passedInTurn = 0;
  #passedInTime = 0;
  #unanswered = 0;
  #waiting: (() => void)[] = [];
  #next = 0;
  #isTurnDue = false;
  #patience: NodeJS.Timeout | undefined;

  constructor(room: () => number) {
    this.#room = room;
  }

  /** The wait is kept out of `create`: a call that had aged here would keep its whole graph from being collected. */
  pass<T>(create: () => Promise<T>): Promise<T> {
    this.#turnSoon();
    if (this.#waiting.length === 0 && this.#passedInTurn++ < PER_TURN) return create();
    return new Promise<void>((resolve) => this.#waiting.push(resolve)).then(create);
  }

  sent(): void {
    this.#unanswered++;
  }

  answered(): void {
    this.#unanswered--;
    this.nudge();
  }

  /** There may be room now. */
  nudge(): void {
    if (this.#waiting.length > 0) this.#turnSoon();
  }

  #turnSoon(): void {
    if (!this.#isTurnDue) setImmediate(this.#turn);
    this.#isTurnDue = true;
  }

  readonly #turn = (): void => {
    this.#isTurnDue = false;
    this.#passedInTurn = 0;
    if (this.#waiting.length > 0)
      this.#admit(this.#unanswered < MOST_UNANSWERED ? Math.min(PER_TURN, this.#room()) : 0);
  };

  #admit(count: number): void {
    for (const resolve of this.#waiting.slice(this.#next, (this.#next += count))) resolve();
    if (2 * this.#next >= this.#waiting.length) [this.#waiting, this.#next] = [this.#waiting.slice(this.#next), 0];
    if (this.#waiting.length === 0 || (this.#passedInTime += count) >= PER_TURN) {
      clearTimeout(this.#patience);
      this.#patience = undefined;
      this.#passedInTime = 0;
    }
    if (this.#waiting.length === 0) return;
    this.#patience ??= setTimeout(() => this.#admit(PER_TURN - this.#passedInTime), PATIENCE);
    if (count > 0) this.#turnSoon();
  }
}
