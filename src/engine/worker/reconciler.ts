import type { Amendment, LeaseRow } from '../backend.js';
import { type LeaseBody, toFlowState } from '../rules/model.js';
import { assignDeliveries, type Offer } from '../runtime/committer.js';
import { readWorkers } from '../runtime/presence.js';
import { within } from '../timing.js';
import { hasEnded } from '../states.js';
import { doChore, freeUnstartedJobs } from './chores.js';
import type { Workshop } from './workshop.js';

const BATCH = 500;
/** How long a closing worker waits for a chore that depends on another system. */
const CHORES_GRACE = 2000;
/** A lease that has waited long in a queue is looked at less often, but at least this often. */
const LONGEST_CHECK_INTERVAL = 300_000;

/**
 * Looks at leases whose time has come: offers those that lay dormant, and those whose worker or delivery is gone.
 * Every worker runs one, and the store gives each due lease to just one of them.
 */
export class Reconciler {
  readonly #shop: Workshop;
  readonly #chores = new Map<string, Promise<void>>();
  #sweeping: Promise<number> | undefined;

  constructor(shop: Workshop) {
    this.#shop = shop;
  }

  /** Answers how long it is until the next lease is due. */
  sweep(): Promise<number> {
    return (this.#sweeping = this.#sweep());
  }

  async #sweep(): Promise<number> {
    const { connection, checkInterval } = this.#shop.runtime;
    const sentAt = Date.now();
    const { leases, next, now } = await connection.store((store) => store.dueLeases(BATCH, checkInterval));
    connection.clock.correct(now, sentAt);
    for (const lease of leases) if (lease.queue === null) this.#startChore(lease, doChore);
    const work = leases.filter((lease) => lease.queue !== null);
    if (work.length > 0) await this.#examine(work, now);
    return next === null ? Infinity : next - connection.clock.now();
  }

  /** A `gush run` may be the only worker there is, so it also does the chores that the end of its flow has left. */
  async finish(): Promise<void> {
    const { remit, choresEnd } = this.#shop;
    const lastSweep = Promise.allSettled([this.#sweeping, remit.flowId !== null && this.#sweep()]);
    await within(
      CHORES_GRACE,
      lastSweep.then(() => Promise.all(this.#chores.values())),
    );
    choresEnd.abort();
    await Promise.all(this.#chores.values());
  }

  #startChore(lease: LeaseRow, work: typeof doChore): void {
    if (this.#chores.has(lease.id)) return;
    const chore = work(this.#shop, lease)
      .catch((error: unknown) =>
        this.#shop.complain('A deadline, event or waiting job could not be dealt with, and is tried again', error),
      )
      .finally(() => this.#chores.delete(lease.id));
    this.#chores.set(lease.id, chore);
  }

  async #examine(leases: LeaseRow[], now: number): Promise<void> {
    const { runtime } = this.#shop;
    const queued = leases.filter((lease) => lease.holder === null && lease.delivery !== null);
    const [present, waiting] = await Promise.all([this.#presentAmong(leases), this.#waitingAmong(queued)]);
    const postponed: Amendment[] = [];
    const lost: LeaseRow[] = [];
    for (const lease of leases) {
      const { id, holder, token, delivery } = lease;
      if (holder === null && waiting.has(delivery!)) {
        const age = now - (JSON.parse(lease.body) as LeaseBody).at;
        const checkAt = now + Math.round(Math.min(age / 2, LONGEST_CHECK_INTERVAL));
        if (checkAt > now + runtime.checkInterval)
          postponed.push({ id, from: { token, delivery }, to: { token, delivery, holder, checkAt } });
      } else if (holder === null || !present.has(holder)) lost.push({ ...lease, holder: null });
      else if (token === null ? delivery === null : holder === this.#shop.id && !this.#shop.tokens.has(token)) {
        lost.push({ ...lease, holder: token === null ? holder : null });
      } else if (token !== null && holder !== this.#shop.id && this.#shop.slots.free > 0) {
        this.#startChore(lease, freeUnstartedJobs);
      }
    }
    await Promise.all([
      this.#offerAgain(lost, now),
      postponed.length > 0 && runtime.connection.store((store) => store.amendLeases(postponed)),
    ]);
  }

  /** Takes the leases from whoever had them, which fences off that holder's writes, and offers them anew. */
  async #offerAgain(leases: LeaseRow[], now: number): Promise<void> {
    if (leases.length === 0) return;
    const { runtime } = this.#shop;
    const offers: (Offer & { flow: string })[] = leases.map((lease) => ({ ...lease }));
    assignDeliveries(offers);
    const checkAt = now + runtime.checkInterval;
    const amendments = leases.map(({ id, token, delivery }, at): Amendment => {
      const offer = offers[at]!;
      return {
        id,
        from: { token, delivery },
        to: { token: null, delivery: offer.delivery, holder: offer.holder, checkAt },
      };
    });
    // An amendment whose reply was lost reads as refused when it is repeated, and a needless offer is harmless.
    await runtime.connection.store((store) => store.amendLeases(amendments));
    const closed = await Promise.all(leases.map(async (lease) => lease.token !== null && this.#closeIfMoot(lease)));
    await runtime.committer.deliver(offers.filter((_, at) => !closed[at]));
  }

  /** A lost lease of a flow that is over has only keys to give up, and its queue may have no worker left to do that. */
  async #closeIfMoot(lease: LeaseRow): Promise<boolean> {
    const { runtime } = this.#shop;
    const { uid, tickets = [] } = JSON.parse(lease.body) as LeaseBody;
    const row = await runtime.connection.readFlow(lease.flow);
    const flow = row && toFlowState(row).meta.uid === uid ? row : null;
    if (flow && !hasEnded(flow.status)) return false;
    const leave = tickets.map(({ key, holder }) => ({ key, holder }));
    return (await runtime.send({ flow: lease.flow, epoch: flow?.epoch ?? null, close: [lease.id], leave })).is === 'ok';
  }

  async #presentAmong(leases: LeaseRow[]): Promise<Set<string>> {
    const { id, runtime, heartbeat } = this.#shop;
    const holders = new Set(leases.flatMap((lease) => lease.holder ?? []));
    if (holders.size === 0 || !heartbeat.canJudgeOthers) return holders;
    const workers = await readWorkers(runtime, [...holders]);
    // The answer may have been held up by an outage of its own.
    return heartbeat.canJudgeOthers ? new Set([id, ...workers.map((worker) => worker.id)]) : holders;
  }

  async #waitingAmong(leases: LeaseRow[]): Promise<Set<string>> {
    const deliveries = [
      ...new Map(leases.map(({ delivery, queue }) => [delivery!, { id: delivery!, queue: queue! }])).values(),
    ];
    if (deliveries.length === 0) return new Set();
    const answers = await this.#shop.runtime.connection.queue((queue) => queue.has(deliveries));
    return new Set(deliveries.filter((_, at) => answers[at]).map(({ id }) => id));
  }
}
