import { Socket } from 'node:net';
import pg from 'pg';
import type { BackendOptions } from '../../engine/backend.js';
import { BackendError } from '../../engine/errors.js';
import { within } from '../../engine/timing.js';
import { type Dialect, expand, type Query } from '../sql/dialect.js';
import { explain } from './failures.js';
import { dialectOf, queueSchema } from './names.js';

const CONNECT_LIMIT = 3000;
/** How long a statement may go unanswered, unless its caller knows better. */
const ANSWER_LIMIT = 8000;
/** For setting up, and for writing or deleting a flow of any size. */
export const LONG_LIMIT = 60_000;
const CLOSE_LIMIT = 200;

/** The server gives up on a lock before the client gives up on it, and on a frozen client that holds locks. */
const SESSION = `SET lock_timeout = '5s'; SET idle_in_transaction_session_timeout = '10s'; SET jit = off;
  SET default_transaction_isolation = 'read committed'`;

const BIGINTS_AS_NUMBERS: pg.CustomTypesConfig = {
  getTypeParser: (type, format) => (type === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(type, format)),
};

export type Statement = pg.QueryConfig<unknown[]> & { query_timeout?: number };

/** One pool, seen through one namespace, for both the store and the queue. */
export class Database {
  readonly address: string;
  readonly dialect: Dialect;
  /** Connections that are made from it end with `close`. */
  readonly config: pg.ClientConfig;
  readonly #pool: pg.Pool;
  readonly #sockets = new Set<Socket>();
  readonly #statementNames = new Map<string, string>();
  #closing?: Promise<void>;

  constructor(connection: pg.ClientConfig, { namespace, poolSize }: BackendOptions) {
    this.dialect = dialectOf(namespace);
    this.config = {
      fallback_application_name: 'gush',
      connectionTimeoutMillis: CONNECT_LIMIT,
      query_timeout: ANSWER_LIMIT,
      keepAlive: true,
      ...connection,
      stream: () => this.#newSocket(),
    };
    this.address = addressOf(connection);
    // BullMQ's statements find their tables by the search path; the store's name their schema.
    const session = `${SESSION}; SET search_path = ${pg.escapeIdentifier(queueSchema(namespace))}`;
    this.#pool = new pg.Pool({
      ...this.config,
      max: poolSize,
      allowExitOnIdle: true,
      onConnect: (client) => client.on('error', () => {}).query(session),
    });
    // A lost connection leaves the pool, and fails the statement that was using it, if any.
    this.#pool.on('error', () => {});
  }

  /** The shared store's statements. Their best plans depend on their values, so they are not prepared. */
  readonly query: Query = <Row>(sql: string, values: unknown[] = []) => {
    let count = 0;
    const text = expand(sql, this.dialect).replaceAll('?', () => `$${++count}`);
    return this.rows<Row>({ text, values, types: BIGINTS_AS_NUMBERS });
  };

  prepared(text: string, values?: unknown[]): Statement {
    let name = this.#statementNames.get(text);
    if (!name) this.#statementNames.set(text, (name = `gush${this.#statementNames.size}`));
    return { name, text, values };
  }

  async rows<Row>(statement: Statement): Promise<Row[]> {
    return (await this.guard(() => this.run(statement))).rows as Row[];
  }

  /** Fails with the driver's own errors, which BullMQ reads. */
  run(statement: Statement): Promise<pg.QueryResult> {
    // BM001 is BullMQ's way to say that a job is gone, and no reason to end the connection.
    return this.#borrow(
      (client) => client.query(statement),
      (error) => error instanceof pg.DatabaseError && error.code === 'BM001',
    );
  }

  /** Lends a connection. A failure ends it, which also rolls back its transaction. */
  session<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    return this.guard(() => this.#borrow(work, () => false));
  }

  transact<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    return this.session(async (client) => {
      await client.query('BEGIN');
      const result = await work(client);
      await client.query('COMMIT');
      return result;
    });
  }

  async guard<T>(call: () => Promise<T>): Promise<T> {
    try {
      if (this.#closing) throw new BackendError('The backend is closed.', { transient: false });
      return await call();
    } catch (error) {
      throw explain(error, this.address);
    }
  }

  /** A connection outside the pool, which `close` also ends. */
  newClient(): pg.Client {
    return new pg.Client(this.config);
  }

  close(): Promise<void> {
    return (this.#closing ??= within(CLOSE_LIMIT, this.#pool.end()).then(() => {
      for (const socket of this.#sockets) socket.destroy();
    }));
  }

  async #borrow<T>(work: (client: pg.PoolClient) => Promise<T>, isHarmless: (error: unknown) => boolean): Promise<T> {
    const client = await this.#pool.connect();
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      client.release(!isHarmless(error));
      throw error;
    }
  }

  #newSocket(): Socket {
    const socket = new Socket();
    this.#sockets.add(socket);
    return socket.once('close', () => this.#sockets.delete(socket));
  }
}

function addressOf(connection: pg.ClientConfig): string {
  try {
    const { host, port } = new pg.Client(connection);
    return `${host}:${port}`;
  } catch (error) {
    // Not kept as the cause, which may hold the URL.
    const reason = (error as Error).message;
    throw new BackendError(`Cannot use the PostgreSQL connection settings: ${reason}.`, { transient: false });
  }
}
