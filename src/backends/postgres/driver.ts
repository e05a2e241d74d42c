import type { IQueueBackend, PgPool, PgQueryable, PostgresConnection } from 'bullmq';
import type { Doorbell, Driver, QueueSettings } from '../bullmq/driver.js';
import type { Database } from './database.js';
import type { Listener } from './listener.js';

/** Where BullMQ announces a job, with its queue's name as the payload. */
const JOBS_CHANNEL = 'bullmq_jobs';

const IS_SILENCED = `SELECT prosqlbody IS NOT NULL FROM pg_proc
  WHERE oid = 'publish_event(text, text, jsonb)'::regprocedure`;

/**
 * Nobody reads BullMQ's events, yet each would cost a row and a NOTIFY, and the last few hundred would stay for ever.
 * Whoever had the lock before may have done this already, and be using the new function.
 */
const SILENCE_EVENTS = `DO $$ BEGIN
  PERFORM pg_advisory_xact_lock('event'::regclass::integer, 0);
  IF (${IS_SILENCED}) THEN RETURN; END IF;
  DROP FUNCTION publish_event(text, text, jsonb);
  CREATE FUNCTION publish_event(text, text, jsonb) RETURNS bigint LANGUAGE sql RETURN 0;
END $$`;

const INSPECT = `SELECT date_part('epoch', clock_timestamp()) * 1000 AS now, (${IS_SILENCED}) AS silenced`;

/**
 * BullMQ passes this process's time to its statements, so one worker whose clock is ahead would hold its locks, and put
 * off everyone's checks for stalled deliveries, by that much. No other value that it passes is anywhere near the time.
 */
function onServerClock(value: unknown, skew: number): unknown {
  return typeof value === 'number' && Math.abs(value - Date.now()) < 60_000 ? value + skew : value;
}

/** BullMQ's PostgreSQL backend, on the store's pool and listener. */
export class PostgresDriver implements Driver {
  readonly #db: Database;
  readonly #listener: Listener;
  readonly #schema: string;
  #connection?: Promise<PostgresConnection>;

  constructor(db: Database, listener: Listener, schema: string) {
    this.#db = db;
    this.#listener = listener;
    this.#schema = schema;
  }

  /** Sets up or upgrades BullMQ's tables, once. */
  prepare(): Promise<PostgresConnection> {
    this.#connection ??= this.#connect().catch((error: unknown) => {
      this.#connection = undefined;
      throw error;
    });
    return this.#connection;
  }

  async open(name: string, settings: QueueSettings): Promise<IQueueBackend> {
    const { PostgresQueueBackend } = await import('bullmq');
    const connection = await this.prepare();
    return new PostgresQueueBackend(connection, name, { ...settings, connection: {} }, false);
  }

  doorbell(_backend: IQueueBackend, name: string): Doorbell {
    return new NotifyDoorbell(this.#listener, name);
  }

  /** A NOTIFY wakes every consumer, so none can swallow it. */
  async passOn(): Promise<void> {}

  guard<T>(call: () => Promise<T>): Promise<T> {
    return this.#db.guard(call);
  }

  async #connect(): Promise<PostgresConnection> {
    const bullmq = await import('bullmq');
    const db = this.#db;
    const skew = await db.session(async (client) => {
      const queryable = client as PgQueryable;
      const version = await bullmq.assertSchemaCompatibility(queryable, this.#schema).catch((error: unknown) => {
        if (error instanceof bullmq.SchemaMigrationRequiredError) return 0;
        throw error;
      });
      if (version < bullmq.LATEST_SCHEMA_VERSION) await bullmq.runMigrations(queryable, this.#schema);
      const { now, silenced } = (await client.query<{ now: number; silenced: boolean }>(INSPECT)).rows[0]!;
      const ahead = Math.round(now - Date.now());
      if (!silenced) await client.query(SILENCE_EVENTS);
      return ahead;
    });

    // Given a pool, `createPostgresBackend` would look for the schema `bullmq`, and listen once for each queue.
    class CheckedConnection extends bullmq.PostgresConnection {
      override async waitUntilReady(): Promise<void> {}
    }
    const unused = (): void => {};
    const query = (text: string, values?: unknown[]): Promise<unknown> =>
      db.run(
        db.prepared(
          text,
          values?.map((value) => onServerClock(value, skew)),
        ),
      );
    const pool = { query, connect: unused, end: unused, on: unused } as unknown as PgPool;
    return new CheckedConnection(pool).setMaxListeners(0);
  }
}

class NotifyDoorbell implements Doorbell {
  readonly #listener: Listener;
  readonly #queue: string;
  #subscription?: Promise<() => void>;
  #rang = false;
  #endWait?: () => void;

  constructor(listener: Listener, queue: string) {
    this.#listener = listener;
    this.#queue = queue;
  }

  async wait(seconds: number): Promise<void> {
    // The first wait ends as soon as it listens, since a job may have come before that.
    if (!this.#subscription) return this.#subscribe();
    if (!this.#rang) {
      const timer = setTimeout(() => this.#ring(), seconds * 1000);
      await new Promise<void>((resolve) => (this.#endWait = resolve));
      clearTimeout(timer);
    }
    this.#rang = false;
  }

  async close(): Promise<void> {
    this.#ring();
    (await this.#subscription)?.();
  }

  async #subscribe(): Promise<void> {
    this.#subscription = this.#listener.subscribe(JOBS_CHANNEL, (queue) => {
      if (queue === null || queue === this.#queue) this.#ring();
    });
    await this.#subscription.catch((error: unknown) => {
      this.#subscription = undefined;
      throw error;
    });
  }

  #ring(): void {
    this.#rang = true;
    this.#endWait?.();
  }
}
