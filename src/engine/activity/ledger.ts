/** Sums of the attempts that workers have ended, as they are kept in the store's entries. */

export const ACTIVITY = 'activity';

/** `retried` is an attempt that failed with retries left. */
export const OUTCOMES = ['succeeded', 'failed', 'retried', 'skipped', 'cancelled'] as const;
export type Outcome = (typeof OUTCOMES)[number];
export type Outcomes = Record<Outcome, number>;

/** The upper ends of the duration histogram's bins, in milliseconds. One more bin takes the rest. */
export const BINS = [5, 25, 100, 250, 1000, 2500, 10_000, 30_000, 120_000, 600_000, 3_600_000];

export interface Sums extends Outcomes {
  queue: string;
  class: string;
  totalMs: number;
  longestMs: number;
  bins: number[];
}

export interface Ledger {
  sums: Sums[];
  /** The latest batches in it, so that one whose answer was lost is not added twice. */
  batches: string[];
}

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** Each range has a ledger for each of its steps, which expires when it falls out of the range. */
export const RANGES = {
  '1h': { step: MINUTE, steps: 60 },
  '24h': { step: HOUR, steps: 24 },
  '30d': { step: DAY, steps: 30 },
};
export type Range = keyof typeof RANGES;

/** The ledger that only grows. It expires, which resets the counters, when no job has run for this long. */
export const TOTAL = { key: 'total', ttl: 30 * DAY };

const MOST_SUMS = 300;
const OVERFLOW = '(other)';

export function keyOf(range: Range, time: number): string {
  return `${range}:${Math.floor(time / RANGES[range].step)}`;
}

export function noOutcomes(): Outcomes {
  return { succeeded: 0, failed: 0, retried: 0, skipped: 0, cancelled: 0 };
}

export function addOutcomes(into: Outcomes, more: Outcomes): void {
  for (const outcome of OUTCOMES) into[outcome] += more[outcome];
}

/** Sums by queue and class. Past a bound, new pairs share one row. */
export class Sheet {
  readonly rows: Sums[] = [];
  readonly #byQueue = new Map<string, Map<string, Sums>>();

  rowOf(queue: string, name: string): Sums {
    const known = this.#byQueue.get(queue)?.get(name);
    if (known) return known;
    const isOverflow = queue === OVERFLOW && name === OVERFLOW;
    if (this.rows.length >= MOST_SUMS && !isOverflow) return this.rowOf(OVERFLOW, OVERFLOW);
    const bins = Array.from({ length: BINS.length + 1 }, () => 0);
    const row = { queue, class: name, ...noOutcomes(), totalMs: 0, longestMs: 0, bins };
    this.#byQueue.set(queue, (this.#byQueue.get(queue) ?? new Map<string, Sums>()).set(name, row));
    this.rows.push(row);
    return row;
  }

  add(rows: Sums[]): this {
    for (const more of rows) {
      const row = this.rowOf(more.queue, more.class);
      addOutcomes(row, more);
      row.totalMs += more.totalMs;
      row.longestMs = Math.max(row.longestMs, more.longestMs);
      more.bins.forEach((count, bin) => (row.bins[bin]! += count));
    }
    return this;
  }
}
