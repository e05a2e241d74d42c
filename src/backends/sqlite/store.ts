import {
  type Amendment,
  type Claim,
  type Claimed,
  type Finding,
  FORMAT_VERSION,
  type Store,
  type Verdict,
  type Write,
} from '../../engine/backend.js';
import { checkFormat, type Opening } from '../format.js';
import { upgradeScript } from '../sql/migrate.js';
import { JOBS_OF_FLOW } from '../sql/rows.js';
import { SqlStore } from '../sql/store.js';
import type { Connection } from './connection.js';
import { amendLease, claimLease, takeDueLeases } from './leases.js';
import type { Watcher } from './watcher.js';
import { applyWrites } from './write.js';

const LOG_BYTES_KEPT = 64 * 2 ** 20;

export class SqliteStore extends SqlStore implements Store {
  protected readonly jobsAtIndexes = `${JOBS_OF_FLOW} AND idx {inList}`;
  readonly #db: Connection;
  readonly #watcher: Watcher;
  readonly #listeners = new Set<(notice: string) => void>();
  #versionAtOpen = 0;

  constructor(db: Connection, watcher: Watcher) {
    super(db.query);
    this.#db = db;
    this.#watcher = watcher;
  }

  async open(opening: Opening): Promise<void> {
    const db = this.#db;
    this.#versionAtOpen = await db.attempt(() => this.#version());
    checkFormat(this.#versionAtOpen, db.path, opening);
    await db.attempt(() => {
      db.pragma('journal_mode = WAL');
      // A commit is then in the operating system's hands, so it outlives any process.
      db.pragma('synchronous = NORMAL');
      // Otherwise the log stays as large as the largest write for as long as any process has the database open.
      db.pragma(`journal_size_limit = ${LOG_BYTES_KEPT}`);
    });
    if (this.#versionAtOpen === 0) await this.migrate();
  }

  async write(writes: Write[]): Promise<Verdict[]> {
    const { verdicts, notices } = await this.#db.transact(() => applyWrites(this.#db, writes));
    for (const notice of notices) this.#announce(notice);
    return verdicts;
  }

  claim(claims: Claim[]): Promise<(Claimed | null)[]> {
    return this.#db.transact(() => claims.map((claim) => claimLease(this.#db, claim)));
  }

  amendLeases(amendments: Amendment[]): Promise<boolean[]> {
    return this.#db.transact(() => amendments.map((amendment) => amendLease(this.#db, amendment)));
  }

  dueLeases(limit: number, postpone: number): ReturnType<Store['dueLeases']> {
    return this.#db.transact(() => takeDueLeases(this.#db, limit, postpone));
  }

  async publish(notice: string): Promise<void> {
    // Other processes learn only that something was committed.
    await this.query('UPDATE {format} SET notices = notices + 1');
    this.#announce(notice);
  }

  async subscribe(listener: (notice: string | null) => void): Promise<() => void> {
    const onNotice = (notice: string): void => listener(notice);
    const stopWatching = this.#watcher.listen(() => listener(null));
    this.#listeners.add(onNotice);
    return () => {
      stopWatching();
      this.#listeners.delete(onNotice);
    };
  }

  async migrate(): Promise<{ from: number; to: number }> {
    await this.#db.transact(() => {
      // Read again under the lock: another process may have been first.
      const version = this.#version();
      checkFormat(version, this.#db.path, { forMigration: true });
      this.#db.exec(upgradeScript(this.#db.dialect, version));
    });
    return { from: this.#versionAtOpen, to: FORMAT_VERSION };
  }

  async diagnose(): Promise<Finding[]> {
    const [row] = await this.query<{ version: string; journal: string }>(
      'SELECT sqlite_version() AS version, journal_mode AS journal FROM pragma_journal_mode',
    );
    return [{ check: 'version', level: 'ok', message: `SQLite ${row!.version}` }, durability(row!.journal)];
  }

  #version(): number {
    const table = this.#db.dialect.table('format').slice(1, -1);
    if (!this.#db.sql('SELECT 1 FROM sqlite_schema WHERE name = ?').get(table)) return 0;
    return this.#db.sql<{ version: number }>('SELECT version FROM {format}').get()!.version;
  }

  #announce(notice: string): void {
    for (const listener of this.#listeners) listener(notice);
  }
}

function durability(journal: string): Finding {
  const check = 'durability';
  if (journal === 'wal') {
    const message = 'WAL with synchronous=NORMAL: writes outlive any process; a power cut may undo the last few.';
    return { check, level: 'ok', message };
  }
  const message =
    journal === 'memory'
      ? 'The database is in memory, so its flows end with this process.'
      : `The journal mode is ${journal}, not WAL, so readers and writers block each other.`;
  return { check, level: 'warning', message, cure: 'Use a file on a local disk: sqlite:PATH.' };
}
