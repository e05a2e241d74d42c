/** An answer is kept for this many times as long as it took, so that viewers use at most 5% of the backend's time. */
const REST = 20;
const MOST_KEPT = 100;

interface Kept {
  answer: Promise<unknown>;
  until: number;
  version: string | undefined;
}

/** Shares answers between all who ask. Cheap ones stay fresh, and dear ones are asked for less often. */
export class SharedReads {
  readonly #kept = new Map<string, Kept>();
  readonly #longest: number;

  /** `longest` bounds the rest, in milliseconds. */
  constructor(longest: number) {
    this.#longest = longest;
  }

  /** With a `version`, an answer also lasts for as long as that stays the same. */
  get<T>(key: string, read: () => Promise<T>, version?: string): Promise<T> {
    const startedAt = performance.now();
    for (const [other, kept] of this.#kept) {
      if (kept.version === undefined && kept.until <= startedAt) this.#kept.delete(other);
    }
    const known = this.#kept.get(key);
    if (known && (startedAt < known.until || (version !== undefined && version === known.version))) {
      return known.answer as Promise<T>;
    }
    const answer = read();
    const kept = { answer, until: Infinity, version };
    this.#kept.delete(key);
    this.#kept.set(key, kept);
    if (this.#kept.size > MOST_KEPT) this.#kept.delete(this.#kept.keys().next().value!);
    answer.then(
      () => (kept.until = performance.now() + Math.min(this.#longest, REST * (performance.now() - startedAt))),
      () => this.#kept.get(key) === kept && this.#kept.delete(key),
    );
    return answer;
  }

  clear(): void {
    this.#kept.clear();
  }
}
