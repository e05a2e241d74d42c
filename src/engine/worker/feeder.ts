import { setTimeout as sleep } from 'node:timers/promises';
import type { Consumer, Taken } from '../backend.js';
import type { Runs } from './runs.js';
import type { Workshop } from './workshop.js';

interface Source {
  consumer: Consumer;
  /** How many takes it is worth trying now. It doubles while they succeed, so that a backlog is drawn in parallel. */
  credit: number;
  taking: number;
  /** Whether the last take found a delivery. */
  hasFound: boolean;
  isWaiting: boolean;
}

const MOST_PARALLEL_TAKES = 32;
const RETRY_DELAY = 250;
/** Nothing waits for a delivery to be finished, so that keeps out of the way of its first jobs. */
const TIDY_DELAY = 5;

/** Takes deliveries from a worker's queues in turn, and only for slots that are free. */
export class Feeder {
  paused = new Set<string>();
  readonly #shop: Workshop;
  readonly #accept: Runs['accept'];
  readonly #sources = new Map<string, Source>();
  readonly #fetches = new Set<Promise<void>>();
  #turn = 0;
  #isScheduled = false;

  constructor(shop: Workshop, accept: Runs['accept']) {
    this.#shop = shop;
    this.#accept = accept;
  }

  has(queue: string): boolean {
    return this.#sources.has(queue);
  }

  serves(queue: string): boolean {
    return this.has(queue) && !this.paused.has(queue);
  }

  /** With a quarter of the slots to spare, whatever else waits is being taken as fast as it can be. */
  isNextInLine(queue: string): boolean {
    const { slots } = this.#shop;
    return (this.isIdle || slots.unbooked > slots.size / 4) && !this.paused.has(queue);
  }

  /** Whether every queue was last found empty, and nothing has come since. */
  get isIdle(): boolean {
    for (const { isWaiting, credit } of this.#sources.values()) if (!isWaiting || credit > 0) return false;
    return true;
  }

  add(queue: string, consumer: Consumer): void {
    this.#sources.set(queue, { consumer, credit: 1, taking: 0, hasFound: false, isWaiting: false });
    this.pump();
  }

  /** Tries every queue, in case a wake-up went to a worker that could not act on it. */
  lookAround(): void {
    for (const source of this.#sources.values()) source.credit ||= 1;
    this.pump();
  }

  /** Waits for the end of the tick, so that slots which come free together are filled together. */
  readonly pump = (): void => {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    process.nextTick(this.#fill);
  };

  /** Resolves when no delivery is on its way in. */
  async close(): Promise<void> {
    await Promise.all(this.#fetches);
    await Promise.allSettled([...this.#sources.values()].map(({ consumer }) => consumer.close()));
  }

  readonly #fill = (): void => {
    this.#isScheduled = false;
    const { slots } = this.#shop;
    const sources = [...this.#sources.values()];
    // If what was taken has used every slot, parallel takes would only split the slots among parcels.
    if (slots.unbooked === 0) for (const source of sources) source.credit = Math.min(source.credit, 1);
    for (let idle = 0; idle < sources.length && slots.unbooked > 0 && !this.#shop.isClosing;) {
      const source = sources[this.#turn++ % sources.length]!;
      idle = source.credit === 0 ? idle + 1 : 0;
      if (idle > 0) continue;
      source.credit--;
      slots.take(1);
      const fetch = this.#fetch(source).finally(() => {
        this.#fetches.delete(fetch);
        this.pump();
      });
      this.#fetches.add(fetch);
    }
  };

  async #fetch(source: Source): Promise<void> {
    let taken: Taken | null = null;
    source.taking++;
    try {
      taken = await source.consumer.take();
      if (!taken) void this.#wait(source);
    } catch (error) {
      this.#retryLater(source, error);
    }
    source.taking--;
    source.hasFound &&= taken !== null;
    if (!taken) return this.#shop.slots.give(1);
    const { slots, pace } = this.#shop;
    const held = 1 + slots.take(taken.leases.length * pace.width - 1);
    const count = Math.ceil(held / pace.width);
    const rest = taken.leases.slice(count);
    const finish = (): Promise<void> =>
      // If this fails, the queue or the reconciler delivers the leases again.
      taken.finish(rest).catch((error: unknown) => this.#shop.complain('Could not reach the queue', error));
    // Leases that go back must be on offer before a job here can block the event loop.
    const returned = rest.length > 0 ? finish() : undefined;
    const accepted = this.#accept(taken.id, taken.leases.slice(0, count), held, returned);
    const finished = returned ?? accepted.then(() => sleep(TIDY_DELAY)).then(finish);
    await (returned ?? accepted);
    const isBacklog = taken.leases.length === 1 && source.hasFound;
    source.hasFound = true;
    source.credit = isBacklog ? Math.max(1, Math.min(source.credit + 2, MOST_PARALLEL_TAKES - source.taking)) : 1;
    this.pump();
    await Promise.all([accepted, finished]);
  }

  async #wait(source: Source): Promise<void> {
    if (source.isWaiting || this.#shop.isClosing) return;
    source.isWaiting = true;
    try {
      await source.consumer.wait();
      source.credit ||= 1;
      this.pump();
      if (this.#shop.slots.unbooked === 0 && !this.#shop.isClosing) source.consumer.passOn().catch(() => {});
    } catch (error) {
      this.#retryLater(source, error);
    }
    source.isWaiting = false;
  }

  #retryLater(source: Source, error: unknown): void {
    if (this.#shop.isClosing) return;
    this.#shop.complain('Could not reach the queue', error);
    source.credit = 0;
    setTimeout(() => this.lookAround(), RETRY_DELAY).unref();
  }
}
