import type { Amendment, LeaseRow } from '../backend.js';
import type { LeaseBody } from '../rules/model.js';
import { assignDeliveries, type Offer } from '../runtime/committer.js';
import { readWorkers } from '../runtime/presence.js';
import { doChore } from './chores.js';
import type { Workshop } from './workshop.js';

const BATCH = 500;
/** A lease that has waited long in a queue is looked at less often, but at least this often. */
const LONGEST_CHECK_INTERVAL = 300_000;

/**
 * Looks at leases whose time has come: offers those that lay dormant, and those whose worker or delivery is gone.
 * Every worker runs one, and the store gives each due lease to just one of them.
 */
export class Reconciler {
  readonly #shop: Workshop;
  readonly #chores = new Map<string, Promise<void>>();
  #lastSweep = performance.now();
  #suspiciousUntil = 0;

  constructor(shop: Workshop) {
    this.#shop = shop;
  }

  /** Answers how long it is until the next lease is due. */
  async sweep(): Promise<number> {
    const { connection, checkInterval } = this.#shop.runtime;
    const sentAt = Date.now();
    const { leases, next, now } = await connection.store((store) => store.dueLeases(BATCH, checkInterval));
    connection.clock.correct(now, sentAt);
    this.#noteOutage();
    for (const lease of leases) if (lease.queue === null) this.#startChore(lease);
    const work = leases.filter((lease) => lease.queue !== null);
    if (work.length > 0) await this.#examine(work, now);
    return next === null ? Infinity : next - connection.clock.now();
  }

  async idle(): Promise<void> {
    await Promise.all(this.#chores.values());
  }

  /** After an outage every presence may have lapsed, so the living get time to renew theirs before any counts as lost. */
  #noteOutage(): void {
    const { connection, config } = this.#shop.runtime;
    const now = performance.now();
    const wasSilent = now - this.#lastSweep > config.lockDuration / 2 + 1500;
    if (wasSilent || connection.troubledAt > this.#lastSweep) this.#suspiciousUntil = now + config.lockDuration / 2;
    this.#lastSweep = now;
  }

  #startChore(lease: LeaseRow): void {
    if (this.#chores.has(lease.id)) return;
    const chore = doChore(this.#shop, lease)
      .catch((error: unknown) =>
        this.#shop.complain('A deadline or event could not be dealt with, and is tried again', error),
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
      }
    }
    await Promise.all([
      this.offerAgain(lost, now),
      postponed.length > 0 && runtime.connection.store((store) => store.amendLeases(postponed)),
    ]);
  }

  /** Takes the leases from whoever had them, which fences off that holder's writes, and offers them anew. */
  async offerAgain(leases: LeaseRow[], now: number): Promise<void> {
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
    await runtime.committer.deliver(offers);
  }

  async #presentAmong(leases: LeaseRow[]): Promise<Set<string>> {
    const holders = new Set(leases.flatMap((lease) => lease.holder ?? []));
    if (holders.size === 0 || performance.now() < this.#suspiciousUntil) return holders;
    const workers = await readWorkers(this.#shop.runtime, [...holders]);
    return new Set([this.#shop.id, ...workers.map((worker) => worker.id)]);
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
