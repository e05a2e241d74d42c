import { GushError } from '../errors.js';
import { after } from '../timing.js';
import { checkInteger, checkOptions } from '../values/check.js';
import { type Duration, parseDuration } from '../values/duration.js';

export interface BatcherOptions {
  /** It flushes when this many entries wait; 500 by default. */
  size?: number;
  /** And when the oldest has waited this long; `'50ms'` by default. */
  delay?: Duration;
}

type EnqueueMany<Entry, Enqueued> = (entries: Entry[]) => Promise<PromiseSettledResult<Enqueued>[]>;

/** Gathers single jobs and enqueues them together. An entry is stored only once its own promise has resolved. */
export class JobBatcher<Entry, Enqueued> {
  readonly #enqueueMany: EnqueueMany<Entry, Enqueued>;
  readonly #onClose: () => void;
  readonly #size: number;
  readonly #delay: number;
  #waiting: { entry: Entry; resolve: (flow: Enqueued) => void; reject: (error: unknown) => void }[] = [];
  #flushed: Promise<void> = Promise.resolve();
  #cancelTimer: (() => void) | undefined;
  #isClosed = false;

  /** @internal */
  constructor(enqueueMany: EnqueueMany<Entry, Enqueued>, options: BatcherOptions, onClose: () => void) {
    const { size = 500, delay = '50ms' } = checkOptions(options, ['size', 'delay'], 'batcher()');
    this.#size = checkInteger(size, 'size of batcher()', 1);
    this.#delay = parseDuration(delay, 'delay of batcher()');
    this.#enqueueMany = enqueueMany;
    this.#onClose = onClose;
  }

  /** Takes the options of `enqueue`. Resolves with this entry's flow, or rejects with its own failure. */
  add(entry: Entry = {} as Entry): Promise<Enqueued> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw new GushError('This batcher has been closed. Make a new one.');
      if (this.#waiting.push({ entry, resolve, reject }) >= this.#size) void this.flush();
      else this.#cancelTimer ??= after(this.#delay, () => void this.flush());
    });
  }

  /** Resolves when every entry so far has been stored or has failed. Batches go in order. */
  flush(): Promise<void> {
    const batch = this.#waiting;
    this.#waiting = [];
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    this.#flushed = this.#flushed.then(async () => {
      const results = await this.#enqueueMany(batch.map(({ entry }) => entry));
      results.forEach((result, at) =>
        result.status === 'fulfilled' ? batch[at]!.resolve(result.value) : batch[at]!.reject(result.reason),
      );
    });
    return this.#flushed;
  }

  /** `gush.close()` does this too. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.flush().then(this.#onClose);
  }
}
