/** Sums ended attempts in memory, and adds the sums to the store's ledgers every few seconds. */
import type { EventType } from '../events.js';
import type { Draft } from '../rules/draft.js';
import type { Runtime } from '../runtime/runtime.js';
import { uniqueId } from '../values/ids.js';
import { ACTIVITY, BINS, keyOf, type Ledger, type Outcome, type Range, RANGES, Sheet, TOTAL } from './ledger.js';

const FLUSH_DELAY = 2000;
const BATCHES_REMEMBERED = 32;
const MOST_TRIES = 10;

const OUTCOME_OF: Partial<Record<EventType, Outcome>> = {
  'job.succeeded': 'succeeded',
  'job.failed': 'failed',
  'job.retrying': 'retried',
  'job.skipped': 'skipped',
  'job.cancelled': 'cancelled',
};

interface Batch {
  id: string;
  sheet: Sheet;
  /** The ledgers that it has yet to be added to. */
  ledgers: { key: string; ttl: number }[];
}

class Recorder {
  readonly #runtime: Runtime;
  #sheet = new Sheet();
  #batch: Batch | undefined;
  #timer: NodeJS.Timeout | undefined;
  #flushing = Promise.resolve();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  note({ happenings, now }: Draft): void {
    for (const { type, node } of happenings) {
      const outcome = OUTCOME_OF[type];
      // A sub-graph's time belongs to the jobs inside it.
      if (!outcome || !node || node.record.scope) continue;
      const { startedAt } = outcome === 'retried' ? node.record.history!.at(-1)! : node.record;
      if (startedAt === undefined) continue;
      const took = Math.max(0, now - startedAt);
      const row = this.#sheet.rowOf(node.queue, node.class);
      let bin = 0;
      while (bin < BINS.length && took > BINS[bin]!) bin++;
      row[outcome]++;
      row.bins[bin]!++;
      row.totalMs += took;
      if (took > row.longestMs) row.longestMs = took;
      this.#flushLater();
    }
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return (this.#flushing = this.#flushing.then(async () => {
      try {
        await this.#store();
        this.#cutBatch();
        await this.#store();
      } catch {
        // The sums are kept for the next try, and the worker itself reports a backend that is out of reach.
        if (!this.#runtime.connection.isClosed) this.#flushLater();
      }
    }));
  }

  /** At a random moment, so that workers seldom meet at a ledger. */
  #flushLater(): void {
    this.#timer ??= setTimeout(() => void this.flush(), FLUSH_DELAY * (1 + Math.random())).unref();
  }

  #cutBatch(): void {
    if (this.#sheet.rows.length === 0) return;
    const now = this.#runtime.now();
    const steps = Object.entries(RANGES).map(([range, { step, steps }]) => ({
      key: keyOf(range as Range, now),
      ttl: step * (steps + 1),
    }));
    this.#batch = { id: uniqueId(), sheet: this.#sheet, ledgers: [TOTAL, ...steps] };
    this.#sheet = new Sheet();
  }

  async #store(): Promise<void> {
    const { connection } = this.#runtime;
    const batch = this.#batch;
    for (let tries = 0; batch && batch.ledgers.length > 0; tries++) {
      if (tries === MOST_TRIES) throw new Error('Other workers keep changing the ledgers.');
      const keys = batch.ledgers.map(({ key }) => key);
      const entries = await connection.store((store) => store.readEntries(ACTIVITY, keys));
      const added = await Promise.all(
        batch.ledgers.map(async ({ key, ttl }) => {
          const expect = entries.find((entry) => entry.key === key)?.value ?? null;
          const { sums, batches }: Ledger = expect === null ? { sums: [], batches: [] } : JSON.parse(expect);
          if (batches.includes(batch.id)) return true;
          const value = JSON.stringify({
            sums: new Sheet().add(sums).add(batch.sheet.rows).rows,
            batches: [...batches, batch.id].slice(-BATCHES_REMEMBERED),
          } satisfies Ledger);
          return connection.store((store) => store.putEntry({ kind: ACTIVITY, key, value, ttl, expect }));
        }),
      );
      batch.ledgers = batch.ledgers.filter((_, at) => !added[at]);
    }
  }
}

const recorders = new WeakMap<Runtime, Recorder>();

/** Counts the attempts that a stored write has ended. */
export function noteActivity(runtime: Runtime, draft: Draft): void {
  (recorders.get(runtime) ?? recorders.set(runtime, new Recorder(runtime)).get(runtime)!).note(draft);
}

/** Stores what this process has counted. It never fails. */
export async function flushActivity(runtime: Runtime): Promise<void> {
  await recorders.get(runtime)?.flush();
}
