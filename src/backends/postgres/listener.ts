import pg from 'pg';
import type { Database } from './database.js';

const RECONNECT_DELAY = 500;
/** A connection that only listens would never notice that it has gone silent. */
const PING_INTERVAL = 10_000;

interface Subscription {
  channel: string;
  hear: (payload: string | null) => void;
}

/** The one connection that listens, for notices and for every queue. It exists only while someone subscribes. */
export class Listener {
  readonly #db: Database;
  readonly #subscriptions = new Set<Subscription>();
  #line?: { client: pg.Client; ready: Promise<unknown>; channels: Set<string> };
  #pingTimer?: NodeJS.Timeout;
  #retryTimer?: NodeJS.Timeout;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Resolves once it listens. `hear` gets null after each gap. */
  async subscribe(channel: string, hear: Subscription['hear']): Promise<() => void> {
    const subscription = { channel, hear };
    const end = (): void => {
      this.#subscriptions.delete(subscription);
      if (this.#subscriptions.size === 0) this.#hangUp();
    };
    this.#subscriptions.add(subscription);
    try {
      await this.#db.guard(() => this.#listen());
    } catch (error) {
      end();
      throw error;
    }
    return end;
  }

  close(): void {
    this.#subscriptions.clear();
    this.#hangUp();
  }

  /** Connects if need be, and listens on every channel that has a subscription. */
  async #listen(): Promise<void> {
    if (!this.#line) {
      const client = this.#db.newClient();
      client.on('error', () => this.#lose(client));
      client.on('notification', ({ channel, payload = '' }) => {
        for (const each of this.#subscriptions) if (each.channel === channel) each.hear(payload);
      });
      this.#line = { client, ready: client.connect(), channels: new Set() };
      const ping = (): void => void client.query('SELECT').catch(() => this.#lose(client));
      this.#pingTimer = setInterval(ping, PING_INTERVAL);
    }
    const line = this.#line;
    for (const { channel } of this.#subscriptions) {
      if (line.channels.has(channel)) continue;
      line.channels.add(channel);
      line.ready = line.ready.then(() => line.client.query(`LISTEN ${pg.escapeIdentifier(channel)}`));
    }
    try {
      await line.ready;
    } catch (error) {
      this.#lose(line.client);
      throw error;
    }
  }

  #lose(client: pg.Client): void {
    if (this.#line?.client !== client) return;
    this.#hangUp();
    // An attempt that fails loses its connection in turn, which sets up the next.
    this.#retryTimer = setTimeout(() => void this.#reconnect().catch(() => {}), RECONNECT_DELAY);
  }

  async #reconnect(): Promise<void> {
    await this.#listen();
    for (const { hear } of this.#subscriptions) hear(null);
  }

  #hangUp(): void {
    clearInterval(this.#pingTimer);
    clearTimeout(this.#retryTimer);
    this.#line?.client.end().catch(() => {});
    this.#line = undefined;
  }
}
