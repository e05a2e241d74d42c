import type { Connection } from './connection.js';

/** The wait between polls is this share of the time since this connection last offered or took work, within these bounds. */
const POLL = { share: 0.1, least: 1, most: 25 };

/** Notices the commits of other connections, by polling for as long as someone listens. */
export class Watcher {
  readonly #db: Connection;
  readonly #listeners = new Set<() => void>();
  #timer: NodeJS.Timeout | undefined;
  #delay = POLL.most;
  #busyAt = -Infinity;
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
      this.#pollLater();
    }
    this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size === 0) this.close();
    };
  }

  /** This connection has offered or taken work, so a result or more work is likely to follow. */
  expectNews(): void {
    this.#busyAt = performance.now();
    if (this.#timer && this.#delay > POLL.least) this.#pollLater();
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #pollLater(): void {
    clearTimeout(this.#timer);
    this.#delay = Math.min(Math.max((performance.now() - this.#busyAt) * POLL.share, POLL.least), POLL.most);
    this.#timer = setTimeout(() => this.#poll(), Math.floor(this.#delay));
  }

  #poll(): void {
    const version = this.version();
    const hasChanged = version !== this.#seen;
    this.#seen = version;
    this.#pollLater();
    if (hasChanged) for (const listener of this.#listeners) listener();
  }
}
