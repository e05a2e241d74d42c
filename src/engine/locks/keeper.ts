import { once } from 'node:events';
import { Worker as Thread } from 'node:worker_threads';
import type { EntryChange } from '../backend.js';
import type { Runtime } from '../runtime/runtime.js';
import { within } from '../timing.js';

/** To the thread: repeat this change from now on, stop renewing this lock, or end. */
export type Errand = (EntryChange & { ttl: number }) | string | null;

const STOP_PATIENCE = 300;

/** Renews held locks on a thread with its own connection, since their holders may block the event loop. */
export class Keeper {
  readonly #runtime: Runtime;
  #thread: Thread | undefined;
  #started: Promise<unknown> | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Resolves once the thread is connected, so that its start takes nothing from a lock's ttl. */
  async start(): Promise<void> {
    const { connection } = this.#runtime;
    await connection.open();
    if (!connection.isPrivate && !connection.isClosed) await (this.#started ??= this.#spawn());
  }

  /** Answers the function that ends the renewals. */
  keep(renewal: EntryChange & { ttl: number }): () => void {
    this.#send(renewal);
    return () => this.#send(renewal.key);
  }

  async close(): Promise<void> {
    this.#send(null);
    if (this.#thread) await within(STOP_PATIENCE, once(this.#thread, 'exit'));
  }

  async #spawn(): Promise<void> {
    const workerData = this.#runtime.locate();
    const thread = new Thread(new URL('./keeper-thread.js', import.meta.url), { workerData, execArgv: [] });
    this.#thread = thread;
    thread.on('error', (error) => this.#runtime.warn('The thread that renews locks failed', error));
    thread.on('exit', () => (this.#thread = this.#started = undefined));
    await Promise.race([once(thread, 'message'), once(thread, 'exit')]);
    thread.unref();
  }

  #send(errand: Errand): void {
    this.#thread?.postMessage(errand);
  }
}
