import { hostname } from 'node:os';
import { flushActivity } from '../activity/recorder.js';
import type { WorkerEvent } from '../events.js';
import type { Draft } from '../rules/draft.js';
import { type Offer, POLL_INTERVAL } from '../runtime/committer.js';
import { isTransient } from '../runtime/connection.js';
import { countsByQueue } from '../runtime/counts.js';
import { flowTag, type Notice } from '../runtime/notices.js';
import { readPaused } from '../runtime/paused.js';
import type { HeadStart, Runtime } from '../runtime/runtime.js';
import { Bell, within } from '../timing.js';
import { checkInteger } from '../values/check.js';
import { Feeder } from './feeder.js';
import { HeadStarts } from './head-starts.js';
import { Reconciler } from './reconciler.js';
import { ReservedLeases } from './reserved.js';
import { Runs } from './runs.js';
import { type Remit, Workshop } from './workshop.js';

/** The end of the grace is kept for stopping jobs, handing them back, and letting go of the backend. */
const WIND_DOWN = { share: 0.2, most: 2500 };
/** However short the grace, handing jobs back and disposing of resources each get this long. */
const LEAST_PATIENCE = 500;
/** How long listeners to `worker.stopped` have to send off what they hold. */
const LAST_WORDS = 2000;
/** A store that only says "something changed" says so often. */
const SHORTEST_ROUND = 50;

/** Runs jobs until it is closed. */
export class Worker {
  readonly #shop: Workshop;
  readonly #feeder: Feeder;
  readonly #reconciler: Reconciler;
  readonly #reserved = new ReservedLeases((queue) => this.#feeder.paused.has(queue));
  readonly #runs: Runs;
  readonly #headStarts: HeadStarts;
  readonly #bell = new Bell();
  #discoverAt = 0;
  #roundAt = 0;
  #vagueTimer: NodeJS.Timeout | undefined;
  #stopListening: (() => void) | undefined;
  #setUp: Promise<void> | undefined;
  #isUp = false;
  #closing: Promise<void> | undefined;

  /** @internal */
  constructor(runtime: Runtime, remit: Remit) {
    this.#shop = new Workshop(runtime, remit, {
      isNextInLine: (queue) => this.#feeder.isNextInLine(queue),
      isPaused: (queue) => this.#feeder.paused.has(queue),
      claimAhead: (lease) => this.#headStarts.claimAhead(lease),
      adopt: (lease, flowId, view) => this.#runs.adopt(lease, flowId, view),
      onFreeSlot: () => {
        this.#feeder.pump();
        runtime.turnstile.nudge();
      },
    });
    this.#runs = new Runs(this.#shop);
    this.#feeder = new Feeder(this.#shop, this.#runs.accept);
    this.#headStarts = new HeadStarts(this.#shop, this.#feeder, this.#runs);
    this.#reconciler = new Reconciler(this.#shop);
    this.#shop.heartbeat.onLapse = () => this.#runs.forEach((run) => run.recheck());
  }

  get id(): string {
    return this.#shop.id;
  }

  /** How many jobs it runs at once. It may be changed while the worker runs. */
  get concurrency(): number {
    return this.#shop.slots.size;
  }

  set concurrency(concurrency: number) {
    this.#shop.slots.size = checkInteger(concurrency, 'concurrency', 1);
    this.#shop.heartbeat.update();
  }

  /** How many jobs it is running. */
  get running(): number {
    return this.#shop.running.items.length;
  }

  /** Null for every queue. */
  get queues(): string[] | null {
    return this.#shop.remit.queues;
  }

  /** Whether it has connected and is not closing. */
  get isUp(): boolean {
    return this.#isUp && !this.#shop.isClosing;
  }

  /** @internal */
  get takesAnyFlow(): boolean {
    return this.#shop.remit.flowId === null;
  }

  /** @internal If the backend cannot be reached it resolves all the same, and keeps trying. */
  async start(): Promise<void> {
    const { runtime } = this.#shop;
    runtime.workers.set(this.id, this);
    try {
      await (this.#setUp = this.#connect(false));
    } catch (error) {
      if (!isTransient(error) || this.#shop.remit.flowId !== null) {
        await this.close();
        throw error;
      }
      void this.#keepConnecting(error);
    }
  }

  /** Starts no more jobs, waits up to `shutdownGrace` for those that run, and hands the rest back. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close(this.#shop.runtime.config.shutdownGrace));
  }

  /** @internal */
  reserve(offer: Offer): boolean {
    this.#reserved.add(offer);
    return true;
  }

  /** @internal */
  takeOn(draft: Draft): Promise<HeadStart> | undefined {
    return this.isUp ? this.#headStarts.takeOn(draft) : undefined;
  }

  /** @internal */
  room(): number {
    return this.isUp ? this.#headStarts.room() : Infinity;
  }

  async #keepConnecting(firstError: unknown): Promise<void> {
    for (let error = firstError; !this.#shop.isClosing;) {
      this.#shop.complain('The backend is out of reach; the worker keeps trying', error);
      await this.#bell.wait(POLL_INTERVAL);
      try {
        return await (this.#setUp = this.#shop.isClosing ? undefined : this.#connect(true));
      } catch (next) {
        error = next;
      }
    }
  }

  async #connect(isAfterOutage: boolean): Promise<void> {
    const shop = this.#shop;
    const { runtime, remit } = shop;
    await runtime.connection.open();
    if (shop.isClosing) return;
    const onError = (error: unknown, resource: string): void =>
      runtime.warn('Could not make a resource', error, { resource });
    await Promise.all([
      shop.heartbeat.start(runtime.connection.isPrivate, isAfterOutage),
      shop.resources.prepare(onError),
      this.#learnPauses(),
    ]);
    if (shop.isClosing) return;
    this.#isUp = true;
    this.#stopListening = runtime.notices.listen(this.#hear);
    if (remit.flowId !== null) this.#feeder.add('', this.#reserved);
    runtime.logger.info(
      { queues: remit.queues ?? 'all', concurrency: remit.concurrency, namespace: runtime.config.namespace },
      'worker started',
    );
    void this.#emit('worker.started');
    void this.#keepHouse();
  }

  readonly #hear = (notice: Notice): void => {
    const { flowId } = this.#shop.remit;
    if (notice === 'work') this.#feeder.lookAround();
    else if (notice === 'due') this.#bell.ring();
    else if (notice === null) this.#lookSoon();
    else if (notice === 'queues' || (flowId !== null && notice === `offer ${flowTag(flowId)}`)) this.#lookAgain();
  };

  #lookSoon(): void {
    if (!this.#vagueTimer) this.#vagueTimer = setTimeout(this.#lookAgain, SHORTEST_ROUND).unref();
  }

  readonly #lookAgain = (): void => {
    this.#vagueTimer = undefined;
    this.#discoverAt = 0;
    this.#bell.ring();
  };

  /** The worker's one loop beside its leases: due leases, new queues, and whatever a lost notice would have told. */
  async #keepHouse(): Promise<void> {
    const shop = this.#shop;
    while (!shop.isClosing) {
      let delay = POLL_INTERVAL;
      try {
        if (performance.now() >= this.#discoverAt) await this.#discover();
        delay = Math.min(await this.#reconciler.sweep(), POLL_INTERVAL);
      } catch (error) {
        if (!shop.isClosing) shop.complain('The backend is out of reach; the worker keeps trying', error);
      }
      if (performance.now() >= this.#roundAt) {
        this.#roundAt = performance.now() + POLL_INTERVAL;
        shop.runtime.notices.keepUp();
        shop.heartbeat.update();
        this.#feeder.lookAround();
      }
      if (!shop.isClosing) await this.#bell.wait(delay);
    }
  }

  async #discover(): Promise<void> {
    const { runtime, remit } = this.#shop;
    const { connection } = runtime;
    this.#discoverAt = performance.now() + POLL_INTERVAL;
    await this.#learnPauses();
    if (remit.flowId !== null) {
      const leases = await connection.store((store) => store.leasesOf([remit.flowId!]));
      for (const lease of leases) if (lease.token === null && lease.delivery !== null) this.reserve(lease);
      return;
    }
    const names = remit.queues ?? [
      runtime.config.queue,
      ...countsByQueue(await connection.store((store) => store.tally())).keys(),
    ];
    const { queue } = await connection.open();
    for (const name of names)
      if (!this.#feeder.has(name) && !this.#shop.isClosing) this.#feeder.add(name, queue.consume(name));
  }

  async #learnPauses(): Promise<void> {
    const before = this.#feeder.paused;
    const paused = (this.#feeder.paused = await readPaused(this.#shop.runtime));
    if ([...before].some((queue) => !paused.has(queue))) this.#feeder.lookAround();
  }

  async #close(grace: number): Promise<void> {
    const shop = this.#shop;
    const { runtime } = shop;
    const windDown = Math.min(grace * WIND_DOWN.share, WIND_DOWN.most);
    const deadline = performance.now() + grace - windDown / 2;
    const timeLeft = (): number => Math.max(LEAST_PATIENCE, deadline - performance.now());
    shop.isClosing = true;
    this.#bell.ring();
    this.#runs.forEach((run) => run.wake());
    const drained = (async () => {
      await this.#feeder.close();
      await this.#runs.ended();
      if (this.#isUp) await this.#reconciler.finish();
    })();
    if (!(await within(grace - windDown, drained))) {
      this.#runs.forEach((run) => run.interrupt(windDown / 5));
      await within(Math.max(LEAST_PATIENCE, windDown * 0.4), drained);
    }
    shop.isClosed = true;
    shop.choresEnd.abort();
    this.#runs.forEach((run) => run.wake());
    this.#stopListening?.();
    const disposed = shop.resources.dispose((error) => runtime.warn('Could not dispose of a resource', error));
    const tidied = Promise.all([disposed, flushActivity(runtime)]);
    await Promise.all([this.#setUp && shop.heartbeat.stop(), shop.closeIsolates(), within(timeLeft(), tidied)]);
    runtime.workers.delete(this.id);
    if (!this.#isUp) return;
    runtime.logger.info({}, 'worker stopped');
    await within(Math.min(LAST_WORDS, timeLeft()), this.#emit('worker.stopped'));
  }

  #emit(type: WorkerEvent['type']): Promise<unknown> {
    return this.#shop.runtime.emitter.emit({
      type,
      at: new Date().toISOString(),
      worker: { id: this.id, host: hostname(), pid: process.pid },
    });
  }
}
