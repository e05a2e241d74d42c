import type { Connection } from './connection.js';
import type { Keyspace } from './keyspace.js';

type Listener = (notice: string | null) => void;

const PING_EVERY = 5000;
const RETRY_AFTER = 250;

/** One subscription to the namespace's channel, shared by all listeners and kept until the backend closes. */
export class Notices {
  readonly #keyspace: Keyspace;
  readonly #listeners = new Set<{ listener: Listener }>();
  #connection?: Connection;
  #listening?: Promise<void>;
  #timer?: NodeJS.Timeout;
  #closed = false;

  constructor(keyspace: Keyspace) {
    this.#keyspace = keyspace;
  }

  async subscribe(listener: Listener): Promise<() => void> {
    await this.#listen();
    const entry = { listener };
    this.#listeners.add(entry);
    return () => this.#listeners.delete(entry);
  }

  close(): void {
    this.#closed = true;
    this.#hangUp();
  }

  #listen(): Promise<void> {
    return (this.#listening ??= this.#connect().catch((error: unknown) => {
      this.#restart();
      throw error;
    }));
  }

  async #connect(): Promise<void> {
    // Fails if the backend is closed, and on a cluster has the nodes found again after an outage.
    await this.#keyspace.run('now', []);
    if (this.#closed) return;
    const connection = (this.#connection = this.#keyspace.connection.forkToOneServer());
    const { client } = connection;
    client.on('message', (_: string, lines: string) => lines.split('\n').forEach((line) => this.#tell(line)));
    await connection.connect();
    await connection.guard(() => client.subscribe(this.#keyspace.channel));
    client.once('close', () => this.#restart());
    // A subscriber sends nothing, so only a ping finds a dead link. One that times out drops the socket.
    clearTimeout(this.#timer);
    this.#timer = setInterval(() => void connection.guard(() => client.ping()).catch(() => {}), PING_EVERY);
    this.#tell(null);
  }

  #restart(): void {
    this.#hangUp();
    if (this.#closed || this.#listeners.size === 0) return;
    this.#timer = setTimeout(() => void this.#listen().catch(() => {}), RETRY_AFTER);
  }

  #hangUp(): void {
    clearTimeout(this.#timer);
    this.#connection?.close();
    this.#connection = this.#listening = undefined;
  }

  #tell(notice: string | null): void {
    for (const { listener } of this.#listeners) listener(notice);
  }
}
