import pg from 'pg';
import {
  type Amendment,
  type Claim,
  type Claimed,
  type Finding,
  FORMAT_VERSION,
  SMALL_FLOW,
  type Store,
  type Verdict,
  type Write,
} from '../../engine/backend.js';
import { BackendError } from '../../engine/errors.js';
import { checkFormat, type Opening } from '../format.js';
import { upgradeScript } from '../sql/migrate.js';
import { JOBS_OF_FLOW } from '../sql/rows.js';
import { SqlStore } from '../sql/store.js';
import { type Database, LONG_LIMIT, type Statement } from './database.js';
import { diagnose } from './diagnose.js';
import type { Listener } from './listener.js';
import { Writer } from './writer.js';

const OLDEST_SERVER = 14;

type Due = Awaited<ReturnType<Store['dueLeases']>>;

export class PostgresStore extends SqlStore implements Store {
  /** With `idx = ANY (…)` the planner, which takes every flow for a small one, would read all of the flow's jobs. */
  protected readonly jobsAtIndexes = `ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM {job_rows} WHERE ${JOBS_OF_FLOW} AND idx = i) FROM unnest(CAST(? AS integer[])) i))`;
  readonly #db: Database;
  readonly #listener: Listener;
  readonly #schema: string;
  readonly #prepareQueue: () => Promise<unknown>;
  readonly #writer: Writer;
  #versionAtOpen = 0;

  constructor(db: Database, listener: Listener, schema: string, prepareQueue: () => Promise<unknown>) {
    super(db.query);
    this.#db = db;
    this.#listener = listener;
    this.#schema = schema;
    this.#prepareQueue = prepareQueue;
    this.#writer = new Writer(db);
  }

  async open(opening: Opening): Promise<void> {
    this.#versionAtOpen = (await this.#db.session((client) => this.#inspect(client))).version;
    checkFormat(this.#versionAtOpen, this.#db.address, opening);
    if (this.#versionAtOpen === 0) await this.#upgrade();
  }

  write(writes: Write[]): Promise<Verdict[]> {
    return this.#writer.write(writes);
  }

  async claim(claims: Claim[]): Promise<(Claimed | null)[]> {
    const rows = await this.#call<{ place: string; answer: Claimed }>(
      'claim_leases',
      JSON.stringify(claims),
      SMALL_FLOW,
    );
    const answers = new Map(rows.map(({ place, answer }) => [Number(place), answer]));
    return claims.map((_, index) => answers.get(index + 1) ?? null);
  }

  async amendLeases(amendments: Amendment[]): Promise<boolean[]> {
    const rows = await this.#call<{ place: string }>('amend_leases', JSON.stringify(amendments));
    const amended = new Set(rows.map(({ place }) => Number(place)));
    return amendments.map((_, index) => amended.has(index + 1));
  }

  async dueLeases(limit: number, postpone: number): Promise<Due> {
    const [row] = await this.#call<{ take_due_leases: Due }>('take_due_leases', limit, postpone);
    return row!.take_due_leases;
  }

  async publish(notice: string): Promise<void> {
    await this.query('SELECT pg_notify(?, ?)', [this.#schema, notice]);
  }

  subscribe(listener: (notice: string | null) => void): Promise<() => void> {
    return this.#listener.subscribe(this.#schema, listener);
  }

  async migrate(): Promise<{ from: number; to: number }> {
    await this.#upgrade();
    await this.#prepareQueue();
    return { from: this.#versionAtOpen, to: FORMAT_VERSION };
  }

  diagnose(): Promise<Finding[]> {
    return diagnose(this.query);
  }

  #call<Row>(name: string, ...values: unknown[]): Promise<Row[]> {
    const params = values.map((_, index) => `$${index + 1}`).join(', ');
    return this.#db.rows(this.#db.prepared(`SELECT * FROM ${this.#db.dialect.table(name)}(${params})`, values));
  }

  #upgrade(): Promise<void> {
    return this.#db.transact(async (client) => {
      const patiently = (text: string, values?: unknown[]): Statement => ({ text, values, query_timeout: LONG_LIMIT });
      await client.query(`SET LOCAL lock_timeout = ${LONG_LIMIT}`);
      await client.query(patiently('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', [this.#schema]));
      // Look again under the lock: another process may have been first.
      const { version, hasSchema } = await this.#inspect(client);
      checkFormat(version, this.#db.address, { forMigration: true });
      // IF NOT EXISTS would still ask for the right to create schemas, which the owner of a ready one need not have.
      if (!hasSchema) await client.query(`CREATE SCHEMA ${pg.escapeIdentifier(this.#schema)}`);
      if (version < FORMAT_VERSION) await client.query(patiently(upgradeScript(this.#db.dialect, version)));
    });
  }

  /** Reads the catalog's tables: its lookup functions may answer from a cache that is older than a lock just won. */
  async #inspect(client: pg.PoolClient): Promise<{ version: number; hasSchema: boolean }> {
    const { rows } = await client.query<{ server: number; hasSchema: boolean; hasFormat: boolean }>(
      `SELECT current_setting('server_version_num')::integer / 10000 AS server,
         EXISTS (SELECT FROM pg_namespace WHERE nspname = $1) AS "hasSchema",
         EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'format') AS "hasFormat"`,
      [this.#schema],
    );
    const { server, hasSchema, hasFormat } = rows[0]!;
    if (server < OLDEST_SERVER) {
      const message = `PostgreSQL at ${this.#db.address} is version ${server}. Upgrade it to ${OLDEST_SERVER} or newer.`;
      throw new BackendError(message, { transient: false });
    }
    if (!hasFormat) return { version: 0, hasSchema };
    const format = await client.query<{ version: number }>(`SELECT version FROM ${this.#db.dialect.table('format')}`);
    return { version: format.rows[0]!.version, hasSchema };
  }
}
