import type { Consumer, Delivery, Queue } from '../../engine/backend.js';
import { BackendError } from '../../engine/errors.js';
import { within } from '../../engine/timing.js';
import { BullConsumer } from './consumer.js';
import type { Driver, QueueSettings } from './driver.js';
import { Lane } from './lane.js';

/**
 * The queue on BullMQ, which orders deliveries, wakes consumers and pauses. It drives BullMQ's backends directly:
 * a `Worker` would add only its stalled check, whose retry timer outlives `close` when the server is down.
 */
export class BullQueue implements Queue {
  readonly #driver: Driver;
  readonly #settings: QueueSettings;
  readonly #lanes = new Map<string, Promise<Lane>>();
  readonly #consumers = new Set<Consumer>();
  #closed = false;

  constructor(driver: Driver, lockDuration: number) {
    this.#driver = driver;
    // The lock and the two checks that find it gone add up to `lockDuration` at most.
    this.#settings = {
      lockDuration: Math.ceil(lockDuration / 2),
      stalledInterval: Math.ceil(lockDuration / 8),
      maxStalledCount: 2 ** 31 - 1,
    };
  }

  async add(deliveries: Delivery[]): Promise<void> {
    const byQueue = new Map<string, Delivery[]>();
    for (const delivery of deliveries) {
      const group = byQueue.get(delivery.queue);
      if (group) group.push(delivery);
      else byQueue.set(delivery.queue, [delivery]);
    }
    await Promise.all([...byQueue].map(async ([queue, group]) => (await this.#lane(queue)).add(group)));
  }

  has(deliveries: Pick<Delivery, 'id' | 'queue'>[]): Promise<boolean[]> {
    return Promise.all(deliveries.map(async ({ id, queue }) => (await this.#lane(queue)).has(id)));
  }

  async withdraw({ id, queue, leases }: Omit<Delivery, 'priority'>): Promise<void> {
    await (await this.#lane(queue)).withdraw(id, leases);
  }

  async setPaused(queue: string, paused: boolean): Promise<void> {
    await (await this.#lane(queue)).setPaused(paused);
  }

  arePaused(queues: string[]): Promise<boolean[]> {
    return Promise.all(queues.map(async (queue) => (await this.#lane(queue)).isPaused()));
  }

  consume(queue: string): Consumer {
    // BullMQ skips a check within `stalledInterval` of the last, so checks come at twice that.
    const consumer: Consumer = new BullConsumer(
      () => this.#lane(queue),
      2 * this.#settings.stalledInterval,
      () => this.#consumers.delete(consumer),
    );
    this.#consumers.add(consumer);
    return consumer;
  }

  /** Takes 600 ms at most. Call it before closing a connection that the driver shares. */
  async close(): Promise<void> {
    await Promise.all([...this.#consumers].map((consumer) => consumer.close()));
    this.#closed = true;
    await within(200, Promise.allSettled([...this.#lanes.values()].map(async (lane) => (await lane).close())));
  }

  #lane(queue: string): Promise<Lane> {
    if (this.#closed) return Promise.reject(new BackendError('The backend is closed.', { transient: false }));
    let lane = this.#lanes.get(queue);
    if (!lane) {
      // BullMQ refuses a name with a colon.
      const name = encodeURIComponent(queue);
      lane = this.#driver
        .guard(() => this.#driver.open(name, this.#settings))
        .then((backend) => new Lane(this.#driver, backend, name));
      this.#lanes.set(queue, lane);
      lane.catch(() => this.#lanes.delete(queue));
    }
    return lane;
  }
}
