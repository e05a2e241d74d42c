/** A whole store as text, and back. Each dump is of the namespace `gush`. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { startPostgres } from '../support/postgres.ts';
import { openSqlite } from '../support/raw.ts';
import { dumpRedis, loadRedis } from '../support/redis-dump.ts';
import { startRedis } from '../support/redis.ts';

export interface StoreKind {
  file: string;
  start(): Promise<{ url: string; stop(): Promise<void> }>;
  dump(url: string): Promise<string>;
  load(url: string, text: string): Promise<unknown>;
}

const sqlite: StoreKind = {
  file: 'sqlite.sql',
  async start() {
    const folder = mkdtempSync(join(tmpdir(), 'gush-format-'));
    return { url: `sqlite:${join(folder, 'gush.db')}`, stop: async () => rmSync(folder, { recursive: true }) };
  },
  async dump(url) {
    const db = openSqlite(url);
    const column = (sql: string, ...values: string[]) => db.prepare(sql).pluck().all(values) as string[];
    const inserts = column("SELECT name FROM sqlite_schema WHERE type = 'table'").flatMap((table) => {
      const values = column('SELECT name FROM pragma_table_info(?)', table).map((name) => `quote("${name}")`);
      const rows = column(`SELECT ${values.join(" || ', ' || ")} FROM "${table}"`);
      return rows.map((row) => `INSERT INTO "${table}" VALUES (${row})`);
    });
    const schema = column('SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL');
    db.close();
    return [...schema, ...inserts].map((statement) => `${statement};\n`).join('');
  },
  load: async (url, text) => openSqlite(url).exec(text).close(),
};

const redis: StoreKind = {
  file: 'redis.json',
  start: () => startRedis(),
  dump: async (url) => `${JSON.stringify(await dumpRedis(url), null, 1)}\n`,
  load: (url, text) => loadRedis(url, JSON.parse(text)),
};

const postgres: StoreKind = {
  file: 'postgres.sql',
  start: () => startPostgres(),
  // The queue's schema is BullMQ's own format. Workers make it again, and offer the stored leases anew.
  async dump(url) {
    const text = execFileSync('pg_dump', [url, '--schema=gush_gush', '--inserts', '--no-owner'], { encoding: 'utf8' });
    // Commands for psql, and timeouts that older servers do not know.
    return text.replace(/^(\\|--|SET \w+_timeout).*\n/gm, '').replace(/\n{2,}/g, '\n');
  },
  async load(url, text) {
    const client = new pg.Client(url);
    await client.connect();
    await client.query(text).finally(() => client.end());
  },
};

export const STORES = { sqlite, redis, postgres };
