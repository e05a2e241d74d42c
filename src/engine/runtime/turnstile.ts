const PER_TURN = 50;
/** No more are let through while the store has this many to answer, unless it has taken `PATIENCE` over them. */
const MOST_UNANSWERED = 100;
const PATIENCE = 50;

/**
 * Lets new flows through in order, a few in each turn of the event loop. Thousands that are started at once are then
 * built, stored and forgotten in a stream, rather than all being half built in memory together.
 */
export class Turnstile {
  #passed = 0;
  #unanswered = 0;
  #waiting: (() => void)[] = [];
  #next = 0;
  #pause: NodeJS.Timeout | undefined;

  /** Undefined if the caller may go at once. */
  enter(): Promise<void> | undefined {
    if (this.#passed === 0) setImmediate(this.#turn);
    if (this.#passed === PER_TURN) return new Promise((resolve) => this.#waiting.push(resolve));
    this.#passed++;
    return undefined;
  }

  sent(): void {
    this.#unanswered++;
  }

  answered(): void {
    if (--this.#unanswered < MOST_UNANSWERED && this.#pause) this.#admit();
  }

  readonly #turn = (): void => {
    if (this.#unanswered < MOST_UNANSWERED || this.#waiting.length === 0) this.#admit();
    else this.#pause = setTimeout(this.#admit, PATIENCE);
  };

  readonly #admit = (): void => {
    clearTimeout(this.#pause);
    this.#pause = undefined;
    const group = this.#waiting.slice(this.#next, (this.#next += PER_TURN));
    if (this.#next >= this.#waiting.length) [this.#waiting, this.#next] = [[], 0];
    this.#passed = group.length;
    if (group.length > 0) setImmediate(this.#turn);
    for (const resolve of group) resolve();
  };
}
