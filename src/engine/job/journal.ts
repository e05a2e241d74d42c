import type { Codec } from '../values/serializer.js';

export type StoredLine = [line: number, at: number, attempt: number, text: string];

const MOST_LINES = 1000;
const MOST_CHARACTERS = 256 * 1024;
const LONGEST_LINE = 8 * 1024;

/** A job's log. Past its cap the oldest lines go, since the end of a log is what explains a failure. */
export class Journal {
  #lines: StoredLine[] = [];
  #characters = 0;
  /** How many lines the job has ever logged. */
  count: number;
  /** Lines of earlier attempts are in the store, and have yet to be put in front. */
  lacksEarlier: boolean;

  constructor(logged: number) {
    this.count = logged;
    this.lacksEarlier = logged > 0;
  }

  add(text: string, at: number, attempt: number): void {
    const line = text.length > LONGEST_LINE ? `${structuredClone(text.slice(0, LONGEST_LINE))}…` : text;
    this.#lines.push([++this.count, at, attempt, line]);
    this.#characters += line.length;
    if (this.#lines.length > 2 * MOST_LINES || this.#characters > 2 * MOST_CHARACTERS) this.#trim();
  }

  prepend(earlier: StoredLine[]): void {
    this.#lines = earlier.concat(this.#lines);
    this.lacksEarlier = false;
  }

  encode(codec: Codec, job: string): string {
    this.#trim();
    return codec.encode(this.#lines, job, 'log');
  }

  #trim(): void {
    let first = this.#lines.length;
    this.#characters = 0;
    while (
      first > 0 &&
      this.#lines.length - first < MOST_LINES &&
      this.#characters + this.#lines[first - 1]![3].length <= MOST_CHARACTERS
    ) {
      this.#characters += this.#lines[--first]![3].length;
    }
    this.#lines = this.#lines.slice(first);
  }
}
