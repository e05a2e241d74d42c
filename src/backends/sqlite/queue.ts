import type { Consumer, Delivery, Queue, Taken } from '../../engine/backend.js';
import type { Connection } from './connection.js';
import { ON_OFFER } from './leases.js';
import type { Watcher } from './watcher.js';

const LONGEST_WAIT = 2000;

const NEXT_DELIVERY = `SELECT delivery FROM {leases}
  WHERE queue = ? AND ${ON_OFFER} AND NOT delivery {inList} ORDER BY priority, offered LIMIT 1`;
const LEASES_ON_OFFER = `SELECT id FROM {leases} WHERE delivery = ? AND ${ON_OFFER} ORDER BY offered`;

/** The queue is a view of the lease table: the store's writes offer leases, and its claims end the offer. */
export class LeaseQueue implements Queue {
  readonly #db: Connection;
  readonly #watcher: Watcher;
  readonly #consumers = new Set<LeaseConsumer>();
  /** Deliveries that this process is claiming. Another process may take them too; the claim decides. */
  readonly #taken = new Set<string>();

  constructor(db: Connection, watcher: Watcher) {
    this.#db = db;
    this.#watcher = watcher;
  }

  async add(deliveries: Delivery[]): Promise<void> {
    this.#watcher.expectNews();
    for (const queue of new Set(deliveries.map((delivery) => delivery.queue))) this.#wake(queue);
  }

  has(deliveries: Pick<Delivery, 'id' | 'queue'>[]): Promise<boolean[]> {
    return this.#db.attempt(() => deliveries.map(({ id }) => this.#taken.has(id) || this.#onOffer(id).length > 0));
  }

  /** A deleted lease has left its delivery already. */
  async withdraw(): Promise<void> {}

  async setPaused(queue: string, paused: boolean): Promise<void> {
    await this.#db.query(
      paused ? 'INSERT OR IGNORE INTO {paused_queues} VALUES (?)' : 'DELETE FROM {paused_queues} WHERE queue = ?',
      [queue],
    );
    if (!paused) this.#wake(queue);
  }

  arePaused(queues: string[]): Promise<boolean[]> {
    return this.#db.attempt(() => queues.map((queue) => this.#isPaused(queue)));
  }

  consume(queue: string): Consumer {
    const consumer: LeaseConsumer = new LeaseConsumer(queue, this.#watcher, {
      take: () => this.#db.attempt(() => this.#take(queue)),
      passOn: () => this.#wake(queue, consumer),
      leave: () => this.#consumers.delete(consumer),
    });
    this.#consumers.add(consumer);
    return consumer;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#consumers].map((consumer) => consumer.close()));
  }

  #take(queue: string): Taken | null {
    const next = this.#db.sql<{ delivery: string }>(NEXT_DELIVERY).get(queue, JSON.stringify([...this.#taken]));
    if (!next || this.#isPaused(queue)) return null;
    const id = next.delivery;
    const leases = this.#onOffer(id);
    // Another process has claimed it between the two reads.
    if (leases.length === 0) return this.#take(queue);
    this.#taken.add(id);
    this.#watcher.expectNews();
    const finish = async (rest: string[]): Promise<void> => {
      this.#taken.delete(id);
      if (rest.length > 0) this.#wake(queue);
    };
    return { id, leases, finish };
  }

  #onOffer(delivery: string): string[] {
    return this.#db.sql<string>(LEASES_ON_OFFER).pluck().all(delivery);
  }

  #isPaused(queue: string): boolean {
    return this.#db.sql('SELECT 1 FROM {paused_queues} WHERE queue = ?').get(queue) !== undefined;
  }

  #wake(queue: string, except?: LeaseConsumer): void {
    for (const consumer of this.#consumers) if (consumer.queue === queue && consumer !== except) consumer.wake();
  }
}

interface Source {
  take(): Promise<Taken | null>;
  passOn(): void;
  leave(): void;
}

class LeaseConsumer implements Consumer {
  readonly queue: string;
  readonly #watcher: Watcher;
  readonly #source: Source;
  /** The database's version at the last `take` or wake-up; NaN once this process has offered something since. */
  #seen = Number.NaN;
  #endWait: (() => void) | undefined;
  #closed = false;

  constructor(queue: string, watcher: Watcher, source: Source) {
    this.queue = queue;
    this.#watcher = watcher;
    this.#source = source;
  }

  async take(): Promise<Taken | null> {
    if (this.#closed) return null;
    this.#seen = this.#watcher.version();
    return this.#source.take();
  }

  async wait(): Promise<void> {
    if (this.#closed) return;
    const wake = (): void => this.wake();
    const stopListening = this.#watcher.listen(wake);
    const timer = setTimeout(wake, LONGEST_WAIT);
    if (this.#seen === this.#watcher.version()) await new Promise<void>((resolve) => (this.#endWait = resolve));
    stopListening();
    clearTimeout(timer);
    this.#seen = this.#watcher.version();
  }

  async passOn(): Promise<void> {
    this.#source.passOn();
  }

  wake(): void {
    this.#seen = Number.NaN;
    this.#endWait?.();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#source.leave();
    this.wake();
  }
}
