import { AsyncResource } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Claim, Claimed, NewLease } from '../backend.js';
import type { Draft } from '../rules/draft.js';
import type { Route } from '../rules/model.js';
import { POLL_INTERVAL } from '../runtime/committer.js';
import type { HeadStart } from '../runtime/runtime.js';
import type { FlowView } from '../runtime/view.js';
import { uniqueId } from '../values/ids.js';
import { Bag } from './bag.js';
import { LeaseRun } from './lease.js';
import type { Workshop } from './workshop.js';

/** The leases that a worker holds, and the ways in which it comes by one. */
export class Runs {
  readonly #shop: Workshop;
  readonly #running = new Bag<{ run: LeaseRun; done: Promise<void>; place: number }>();
  /** A job must not inherit the request, trace or transaction of the code that happened to start its flow. */
  readonly #soonInOwnContext = AsyncResource.bind((callback: () => void) => setImmediate(callback));

  constructor(shop: Workshop) {
    this.#shop = shop;
  }

  forEach(callback: (run: LeaseRun) => void): void {
    for (const { run } of this.#running.items) callback(run);
  }

  async ended(): Promise<void> {
    while (this.#running.items.length > 0) await Promise.all(this.#running.items.map(({ done }) => done));
  }

  /** Claims these leases of a delivery, sharing out the slots, and starts their runs once `when` has resolved. */
  readonly accept = async (delivery: string, leases: string[], slots: number, when?: Promise<void>): Promise<void> => {
    const claims = leases.map((id) => this.#hold(this.claimOn(id, delivery)));
    const claimed = await Promise.all(claims.map((claim) => this.#claim(claim)));
    if (when) await when;
    claims.forEach((claim, at) => {
      const answer = claimed[at];
      const share = Math.floor((slots + at) / leases.length);
      if (!answer) return this.#forget(claim, share);
      const { flow, queue, priority } = answer.lease;
      const run = new LeaseRun(this.#shop, claim, flow, { queue: queue!, priority, dueAt: undefined }, share);
      this.#track(run, claim, run.run(answer));
    });
  };

  /** Has a new flow's own write open a lease that this worker holds, and start its first jobs. */
  async takeOn(draft: Draft, route: Route, slots: number): Promise<HeadStart> {
    const claim = this.#hold(this.claimOn(uniqueId(), null));
    const run = new LeaseRun(this.#shop, claim, draft.flow.id, route, slots);
    let begin!: HeadStart;
    const ran = new Promise<void>((resolve) => {
      begin = (verdict) => void this.#soonInOwnContext(() => resolve(run.runOpened(verdict)));
    });
    this.#track(run, claim, ran);
    await run.open(draft);
    return begin;
  }

  adopt({ id, queue, priority, token, body }: NewLease, flowId: string, view?: FlowView): void {
    const claim = this.#hold({ ...this.claimOn(id, null), token: token! });
    const run = new LeaseRun(this.#shop, claim, flowId, { queue: queue!, priority, dueAt: undefined }, 0);
    this.#track(run, claim, run.runAdopted(body, view));
  }

  claimOn(id: string, delivery: string | null): Claim {
    const { id: holder, runtime } = this.#shop;
    return { id, delivery, holder, token: uniqueId(), checkAt: runtime.now() + runtime.checkInterval };
  }

  #hold(claim: Claim): Claim {
    this.#shop.tokens.add(claim.token);
    return claim;
  }

  /** A claim whose answer is unknown may have succeeded, so it is repeated until there is one. */
  async #claim(claim: Claim): Promise<Claimed | null> {
    const shop = this.#shop;
    while (!shop.isClosed) {
      try {
        return await shop.runtime.connection.claim(claim);
      } catch (error) {
        shop.complain('Could not claim a lease, and tries again', error);
        await sleep(POLL_INTERVAL / 4);
      }
    }
    return null;
  }

  #track(run: LeaseRun, claim: Claim, ran: Promise<void>): void {
    const done = ran.then(() => {
      this.#running.delete(entry);
      this.#forget(claim, 0);
    });
    const entry = { run, done, place: 0 };
    this.#running.add(entry);
  }

  #forget({ token }: Claim, slots: number): void {
    this.#shop.tokens.delete(token);
    this.#shop.slots.give(slots);
  }
}
