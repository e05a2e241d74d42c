import type { Connection } from './connection.js';

/**
 * Hints between processes; polling finds whatever they miss.
 * `flow ID`: its head changed. `offer ID`: it has a lease reserved for its owner. `due`: a lease will be due soon.
 * `work`: jobs were left for other workers. `queues`: a queue may be new or paused. Null: some may have been missed.
 */
export type Notice = `flow ${string}` | `offer ${string}` | 'due' | 'work' | 'queues' | null;

/** A subscription outlives its last listener by this long, since another often follows at once. */
const LINGER = 200;

/** One subscription to the store, shared by all listeners of a `Gush`. */
export class Notices {
  readonly #connection: Connection;
  readonly #listeners = new Set<(notice: Notice) => void>();
  #subscription: Promise<() => void> | undefined;
  #lingering: NodeJS.Timeout | undefined;
  #overhearer: ((notice: Notice) => void) | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Answers the function that stops listening. A listener hears null once the subscription stands. */
  listen(listener: (notice: Notice) => void): () => void {
    this.#listeners.add(listener);
    this.keepUp();
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size > 0) return;
      if (this.#lingering) this.#lingering.refresh();
      else this.#lingering = setTimeout(this.#unsubscribe, LINGER).unref();
    };
  }

  get isListening(): boolean {
    return this.#subscription !== undefined;
  }

  /** Hears what the listeners do, and null when the subscription ends, without keeping it up. */
  overhear(listener: (notice: Notice) => void): void {
    this.#overhearer = listener;
  }

  /** Subscribes, if an earlier try failed. Pollers call it. */
  keepUp(): void {
    if (this.#subscription || this.#listeners.size === 0) return;
    this.#subscription = this.#connection.store((store) => store.subscribe((notice) => this.tell(notice as Notice)));
    this.#subscription.then(
      () => this.tell(null),
      () => (this.#subscription = undefined),
    );
  }

  /** To this process's listeners alone. */
  tell(notice: Notice): void {
    this.#overhearer?.(notice);
    for (const listener of this.#listeners) listener(notice);
  }

  async publish(notice: NonNullable<Notice>): Promise<void> {
    await this.#connection.store((store) => store.publish(notice)).catch(() => {});
  }

  readonly #unsubscribe = (): void => {
    if (this.#listeners.size > 0) return;
    this.#subscription?.then((unsubscribe) => unsubscribe()).catch(() => {});
    this.#subscription = undefined;
    this.tell(null);
  };
}

/** Ids may hold line breaks and run long, and a notice may not. Two flows that share a tag only wake each other. */
export function flowTag(id: string): string {
  return id.length <= 64 && !id.includes('\n') && !id.includes('\r') ? id : encodeURIComponent(id).slice(-200);
}
