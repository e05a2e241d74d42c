import type { EntryChange } from '../backend.js';
import type { Runtime } from '../runtime/runtime.js';
import { Sidecar } from '../runtime/sidecar.js';

export type Renewal = EntryChange & { ttl: number };
export type Errand = { is: 'keep'; renewal: Renewal } | { is: 'release'; key: string };

/** Renews held locks on a thread, since their holders may block the event loop. */
export class Keeper {
  readonly #runtime: Runtime;
  #sidecar: Sidecar | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Resolves once the thread is connected, so that its start takes nothing from a lock's ttl. */
  async start(): Promise<void> {
    const { connection } = this.#runtime;
    await connection.open();
    if (!connection.isPrivate && !connection.isClosed) await (this.#sidecar ??= this.#spawn()).ready;
  }

  /** Answers the function that ends the renewals. */
  keep(renewal: Renewal): () => void {
    this.#send({ is: 'keep', renewal });
    return () => this.#send({ is: 'release', key: renewal.key });
  }

  async close(): Promise<void> {
    await this.#sidecar?.stop();
  }

  #spawn(): Sidecar {
    const sidecar = new Sidecar(this.#runtime, new URL('./keeper-thread.js', import.meta.url));
    const { thread } = sidecar;
    thread.on('error', (error) => this.#runtime.warn('The thread that renews locks failed', error));
    thread.on('exit', () => (this.#sidecar = undefined));
    thread.once('message', () => thread.unref());
    return sidecar;
  }

  #send(errand: Errand): void {
    this.#sidecar?.thread.postMessage(errand);
  }
}
