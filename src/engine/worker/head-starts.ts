import type { NewLease } from '../backend.js';
import type { Draft } from '../rules/draft.js';
import { routeOf } from '../rules/routing.js';
import { POLL_INTERVAL } from '../runtime/committer.js';
import { readWorkers } from '../runtime/presence.js';
import type { HeadStart } from '../runtime/runtime.js';
import { PER_TURN } from '../runtime/turnstile.js';
import type { Feeder } from './feeder.js';
import { SLICE } from './pace.js';
import type { Runs } from './runs.js';
import type { Workshop } from './workshop.js';

/** Takes on the flows and leases that this process makes, where the queue would only hand them straight back. */
export class HeadStarts {
  readonly #shop: Workshop;
  readonly #feeder: Feeder;
  readonly #runs: Runs;
  #wasLastSuitable = false;
  #hasPeers = false;
  #countPeersAt = 0;

  constructor(shop: Workshop, feeder: Feeder, runs: Runs) {
    this.#shop = shop;
    this.#feeder = feeder;
    this.#runs = runs;
  }

  takeOn(draft: Draft): Promise<HeadStart> | undefined {
    const { pace, slots } = this.#shop;
    const first = draft.ready[0];
    this.#wasLastSuitable =
      first?.state === 'enqueued' &&
      !first.spec.limit &&
      this.#feeder.serves(first.queue) &&
      pace.costOf(first) < SLICE;
    const taken = this.#wasLastSuitable && this.#feeder.isIdle ? slots.take(pace.width) : 0;
    return taken > 0 ? this.#runs.takeOn(draft, routeOf(first!, draft.now), taken) : undefined;
  }

  claimAhead(lease: NewLease): boolean {
    const isNext = lease.holder === null && this.#feeder.has(lease.queue!) && this.#feeder.isNextInLine(lease.queue!);
    if (!isNext || this.#shop.isClosing) return false;
    Object.assign(lease, this.#runs.claimOn(lease.id, null));
    return true;
  }

  /** A slot is worth waiting for if plenty are held by nothing but a trip to the store, and nobody else could help. */
  room(): number {
    const { pace, slots, running } = this.#shop;
    if (!this.#wasLastSuitable || slots.size - running.items.length < PER_TURN) return Infinity;
    if (performance.now() >= this.#countPeersAt) this.#countPeers();
    if (this.#hasPeers) return Infinity;
    return this.#feeder.isIdle ? Math.floor(slots.free / pace.width) : 0;
  }

  #countPeers(): void {
    this.#countPeersAt = performance.now() + POLL_INTERVAL;
    readWorkers(this.#shop.runtime).then(
      (workers) => (this.#hasPeers = workers.length > 1),
      () => {},
    );
  }
}
