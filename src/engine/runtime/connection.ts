import { setTimeout as sleep } from 'node:timers/promises';
import { openBackend } from '../../backends/open.js';
import type { Backend, BackendOptions, Claim, Claimed, FlowRow, Queue, Store, Target } from '../backend.js';
import { BackendError } from '../errors.js';
import { Batcher } from './batcher.js';
import { Clock } from '../timing.js';

/** How long a call is repeated through a passing fault before its caller hears of it. */
const PATIENCE = 3000;

export function isTransient(error: unknown): boolean {
  return (error as Partial<BackendError> | undefined)?.transient === true;
}

/** The backend, opened on first use, with the retries and batching that every caller wants. */
export class Connection {
  readonly clock = new Clock();
  readonly #locate: () => { target: Target; options: BackendOptions };
  #opening: Promise<Backend> | undefined;
  #backend: Backend | undefined;
  #isClosed = false;
  #isAdopted = false;
  /** When a call last failed. */
  troubledAt = -Infinity;

  readonly #flows = new Batcher<string, FlowRow | null>((ids) => this.store((store) => store.readFlows(ids)));
  readonly #claims = new Batcher<Claim, Claimed | null>((claims) => this.store((store) => store.claim(claims)));

  constructor(locate: () => { target: Target; options: BackendOptions }) {
    this.#locate = locate;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** No other process can reach the backend. */
  get isPrivate(): boolean {
    if (this.#isAdopted) return true;
    const { target } = this.#locate();
    return target.kind === 'sqlite' && target.path === ':memory:';
  }

  get isOpen(): boolean {
    return this.#backend !== undefined;
  }

  async open(): Promise<Backend> {
    if (this.#isClosed) throw new BackendError('This Gush has been closed. Make a new one.', { transient: false });
    return (this.#opening ??= this.#connect());
  }

  /** Uses a backend that is already open, in place of the configured one. */
  adopt(backend: Backend): void {
    this.#isAdopted = true;
    this.#backend = backend;
    this.#opening = Promise.resolve(backend);
  }

  store<T>(call: (store: Store) => Promise<T>): Promise<T> {
    return this.#patiently(({ store }) => call(store));
  }

  queue<T>(call: (queue: Queue) => Promise<T>): Promise<T> {
    return this.#patiently(({ queue }) => call(queue));
  }

  readFlow(id: string): Promise<FlowRow | null> {
    return this.#flows.ask(id);
  }

  claim(claim: Claim): Promise<Claimed | null> {
    return this.#claims.ask(claim);
  }

  async close(): Promise<void> {
    const opening = this.#opening;
    this.#isClosed = true;
    this.#backend = this.#opening = undefined;
    await (await opening?.catch(() => undefined))?.close();
  }

  async #connect(): Promise<Backend> {
    let backend: Backend | undefined;
    try {
      const { target, options } = await Promise.resolve().then(this.#locate);
      backend = await openBackend(target, options);
      const sentAt = Date.now();
      this.clock.correct(await backend.store.now(), sentAt);
      if (!this.#isClosed) this.#backend = backend;
      return backend;
    } catch (error) {
      this.#opening = undefined;
      await backend?.close();
      throw error;
    }
  }

  async #patiently<T>(call: (backend: Backend) => Promise<T>): Promise<T> {
    const backend = this.#backend ?? (await this.open());
    for (let tries = 1, firstFailure = 0; ; tries++) {
      try {
        return await call(backend);
      } catch (error) {
        this.troubledAt = performance.now();
        firstFailure ||= this.troubledAt;
        if (!isTransient(error) || this.#isClosed || this.troubledAt - firstFailure > PATIENCE) throw error;
        await sleep(Math.min(10 * 2 ** tries, 500));
      }
    }
  }
}
