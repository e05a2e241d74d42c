import type { Connection } from './connection.js';

const POLL_INTERVAL = 25;

/** Notices the commits of other connections, by polling for as long as someone listens. */
export class Watcher {
  readonly #db: Connection;
  readonly #listeners = new Set<() => void>();
  #timer: NodeJS.Timeout | undefined;
  #seen = Number.NaN;

  constructor(db: Connection) {
    this.#db = db;
  }

  /** Changes whenever another connection commits. NaN, which equals nothing, if the database cannot be read. */
  version(): number {
    try {
      return this.#db.sql<{ data_version: number }>('PRAGMA data_version').get()!.data_version;
    } catch {
      // Listeners then look for themselves, and meet the error where they can report it.
      return Number.NaN;
    }
  }

  /** Returns the function that ends the listening. */
  listen(listener: () => void): () => void {
    if (!this.#timer) {
      this.#seen = this.version();
      this.#timer = setInterval(() => this.#poll(), POLL_INTERVAL);
    }
    this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size === 0) this.close();
    };
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #poll(): void {
    const version = this.version();
    if (version === this.#seen) return;
    this.#seen = version;
    for (const listener of this.#listeners) listener();
  }
}
