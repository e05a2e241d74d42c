import type { Delivery, NewLease, Verdict, Write } from '../backend.js';
import { TO_DELIVER } from '../rules/draft.js';
import { uniqueId } from '../values/ids.js';
import { Batcher } from './batcher.js';
import { isTransient } from './connection.js';
import { flowTag } from './notices.js';
import type { Runtime } from './runtime.js';

/** Leases of one tick share a delivery, up to this many. */
const LARGEST_DELIVERY = 50;
/** Workers look for due leases this often, and must be told of any that comes due sooner. */
export const POLL_INTERVAL = 1000;

export type Offer = Pick<NewLease, 'id' | 'queue' | 'priority' | 'holder' | 'delivery'>;

/** Names the delivery of each lease, sharing one among neighbours of a route. A reserved lease needs no queue. */
export function assignDeliveries(leases: Offer[]): void {
  const open = new Map<string, { id: string; size: number }>();
  for (const lease of leases) {
    const route = `${lease.priority}:${lease.queue}`;
    let delivery = open.get(route);
    if (lease.holder !== null || !delivery || delivery.size === LARGEST_DELIVERY) {
      delivery = { id: uniqueId(), size: 0 };
      if (lease.holder === null) open.set(route, delivery);
    }
    delivery.size++;
    lease.delivery = delivery.id;
  }
}

/** Sends the writes of one tick in one call, and then their leases to the queue: store first, queue second. */
export class Committer {
  readonly #runtime: Runtime;
  readonly #batcher = new Batcher<Write, Verdict>((writes) => this.#send(writes));
  readonly #announced = new Set<string>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** After a failure, a write may or may not have been applied; it is safe to commit the same one again. */
  commit(write: Write): Promise<Verdict> {
    return this.#batcher.ask(write);
  }

  /** The leases are stored, so if the queue fails now the reconciler will offer them again. */
  async deliver(offers: (Offer & { flow: string })[]): Promise<void> {
    const { connection, notices, worker } = this.#runtime;
    const deliveries = new Map<string, Delivery>();
    const elsewhere = new Set<string>();
    for (const offer of offers) {
      const { id, delivery, queue, priority, holder } = offer;
      if (holder !== null) {
        if (!worker(holder)?.reserve(offer)) elsewhere.add(offer.flow);
      } else if (deliveries.has(delivery!)) deliveries.get(delivery!)!.leases.push(id);
      else deliveries.set(delivery!, { id: delivery!, queue: queue!, priority, leases: [id] });
    }
    for (const flow of elsewhere) await notices.publish(`offer ${flowTag(flow)}`);
    if (deliveries.size === 0) return;
    try {
      await connection.queue((queue) => queue.add([...deliveries.values()]));
    } catch (error) {
      this.#runtime.warn('Could not add to the queue; a worker will make up for it', error);
    }
    const known = this.#announced.size;
    for (const { queue } of deliveries.values()) this.#announced.add(queue);
    if (this.#announced.size > known) await notices.publish('queues');
  }

  async #send(writes: Write[]): Promise<(Verdict | Promise<Verdict>)[]> {
    const { connection, checkInterval } = this.#runtime;
    const now = connection.clock.now();
    const fresh: NewLease[] = [];
    for (const { open } of writes)
      if (open) for (const lease of open) if (lease.delivery === TO_DELIVER) fresh.push(lease);
    if (fresh.length > 0) assignDeliveries(fresh);
    for (const lease of fresh) lease.checkAt = now + checkInterval;
    let verdicts: Verdict[];
    try {
      verdicts = await connection.store((store) => store.write(writes));
    } catch (error) {
      if (isTransient(error) || writes.length === 1) throw error;
      // One write that the store refuses must not fail those that happened to travel with it.
      return writes.map(async (write) => (await this.#send([write]))[0]!);
    }
    const offers: (Offer & { flow: string })[] = [];
    let isDueSoon = false;
    verdicts.forEach((verdict, at) => {
      // A repeated write that closed its lease is answered as revoked, and an offer of an unknown lease is harmless.
      if (verdict.is !== 'ok' && verdict.is !== 'revoked') return;
      const { flow, open } = writes[at]!;
      isDueSoon ||= verdict.is === 'ok' && verdict.granted;
      if (!open) return;
      for (const { id, queue, priority, holder, delivery, token, checkAt } of open) {
        if (token !== null) continue;
        if (delivery === null) isDueSoon ||= checkAt !== null && checkAt < now + POLL_INTERVAL;
        else offers.push({ id, queue, priority, holder, delivery, flow });
      }
    });
    if (offers.length > 0) await this.deliver(offers);
    if (isDueSoon && this.#runtime.workers.size > 0) this.#runtime.notices.tell('due');
    else if (isDueSoon) await this.#runtime.notices.publish('due');
    return verdicts;
  }
}
