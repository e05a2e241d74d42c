import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { BackendError, isGushError } from '../../engine/errors.js';
import { type Dialect, expand, type Query } from '../sql/dialect.js';

const BUSY_LIMIT = 5000;
const YIELD_EVERY = 2;

const CURES: Record<string, string> = {
  SQLITE_BUSY: 'Another process holds it in a long transaction; try again.',
  SQLITE_NOTADB: 'Name another file, or move this one away.',
  SQLITE_CORRUPT: 'Restore it from a backup.',
  SQLITE_FULL: 'Free some space on its disk.',
};
const PATH_CURE = 'The path must name a file, not a folder, in a folder that this user may write to.';

/** One connection to a database file, seen through one namespace. */
export class Connection {
  readonly path: string;
  readonly dialect: Dialect;
  readonly now: () => number;
  readonly #db: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();
  readonly #transaction: Database.Transaction<(work: () => unknown) => unknown>;
  #yieldedAt = performance.now();

  constructor(path: string, namespace: string, now: () => number) {
    this.path = path;
    this.dialect = dialectOf(namespace);
    this.now = now;
    try {
      if (path !== ':memory:') prepareFolder(dirname(path));
      // SQLite's own wait for a lock would block the event loop, so `attempt` does the waiting.
      this.#db = new Database(path, { timeout: 0 });
    } catch (error) {
      throw this.#explain(error, PATH_CURE);
    }
    this.#db.function('gush_now', () => BigInt(Math.floor(now())));
    this.#transaction = this.#db.transaction((work) => work());
  }

  /** A prepared statement, for use inside `attempt` or `transact`. */
  sql<Row = unknown>(text: string): Database.Statement<unknown[], Row> {
    let statement = this.#statements.get(text);
    if (!statement) this.#statements.set(text, (statement = this.#db.prepare(expand(text, this.dialect))));
    return statement as Database.Statement<unknown[], Row>;
  }

  exec(script: string): void {
    this.#db.exec(script);
  }

  pragma(text: string): unknown {
    return this.#db.pragma(text, { simple: true });
  }

  readonly query: Query = <Row>(text: string, params: unknown[] = []) =>
    this.attempt(() => {
      const statement = this.sql<Row>(text);
      const values = params.map((param) => (Array.isArray(param) ? JSON.stringify(param) : param));
      if (statement.reader) return statement.all(values);
      statement.run(values);
      return [];
    });

  /** Runs the work in a transaction that holds the write lock from its start. */
  transact<T>(work: () => T): Promise<T> {
    return this.attempt(() => this.#transaction.immediate(work) as T);
  }

  /** Runs the work, again for as long as another process has the database locked. */
  async attempt<T>(work: () => T): Promise<T> {
    const start = performance.now();
    for (;;) {
      try {
        const result = work();
        if (start - this.#yieldedAt >= YIELD_EVERY) await this.#yield();
        return result;
      } catch (error) {
        const waited = performance.now() - start;
        if (codeOf(error) !== 'SQLITE_BUSY' || waited > BUSY_LIMIT) throw this.#explain(error);
        await setTimeout(waited < 500 ? 1 : 10);
      }
    }
  }

  close(): void {
    this.#db.close();
  }

  /** The driver is synchronous: without this, a chain of awaited calls would starve timers and signals. */
  async #yield(): Promise<void> {
    await setImmediate();
    this.#yieldedAt = performance.now();
  }

  #explain(error: unknown, fallback = ''): unknown {
    if (isGushError(error)) return error;
    const code = codeOf(error);
    const cure = CURES[code] ?? (code === 'SQLITE_CANTOPEN' || code === 'SQLITE_READONLY' ? PATH_CURE : fallback);
    const message = `Cannot use the SQLite database ${this.path}: ${(error as Error).message}. ${cure}`.trim();
    return new BackendError(message, { cause: error, transient: code === 'SQLITE_BUSY' || code === 'SQLITE_PROTOCOL' });
  }
}

/** The primary result code: SQLITE_BUSY for SQLITE_BUSY_RECOVERY too. */
function codeOf(error: unknown): string {
  return error instanceof Database.SqliteError ? error.code.split('_', 2).join('_') : '';
}

function prepareFolder(folder: string): void {
  mkdirSync(folder, { recursive: true });
  const ignore = join(folder, '.gitignore');
  if (basename(folder) === '.gush' && !existsSync(ignore)) writeFileSync(ignore, '*\n');
}

function dialectOf(namespace: string): Dialect {
  // SQLite's names ignore case and namespaces do not, so capitals are marked.
  const prefix = `gush:${namespace.replaceAll(/[A-Z]/g, '^$&').replaceAll('"', '""')}:`;
  const quote = (name: string): string => `"${prefix}${name}"`;
  return {
    table: quote,
    index: quote,
    bytewise: 'text',
    now: '(SELECT gush_now())',
    inList: 'IN (SELECT value FROM json_each(?))',
    migrations: new URL('migrations/', import.meta.url),
  };
}
