/** Goes behind gush's back, to what a namespace really keeps in its database. */
import Database from 'better-sqlite3';
import { Redis } from 'ioredis';
import pg from 'pg';

interface Place {
  url: string;
  namespace: string;
}

/** What BullMQ keeps of a queue that has no jobs. */
const QUEUE_METADATA = {
  redis: /:q:[^:]+:(meta|id|events|marker|pc|stalled-check)$/,
  postgres: /^gushq_\w+\.(meta|migration|event)$/,
};

const DELETE_MATCHING = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end";

async function onRedis<T>(url: string, use: (redis: Redis) => Promise<T>) {
  const redis = new Redis(url).on('error', () => {});
  return use(redis).finally(() => redis.disconnect());
}

async function onPostgres<T>(url: string, use: (client: pg.Client) => Promise<T>) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  return use(client).finally(() => client.end());
}

export function openSqlite(url: string, timeout = 10_000) {
  return new Database(url.slice('sqlite:'.length), { timeout });
}

/** Deletes every job of the namespace's BullMQ queues. */
export async function wipeQueues({ url, namespace }: Place) {
  if (url.startsWith('redis')) {
    await onRedis(url, (redis) => redis.eval(DELETE_MATCHING, 0, `gush:{${namespace}}:q:*`));
    return;
  }
  await onPostgres(url, async (client) => {
    const { rows } = await client.query('SELECT nspname FROM pg_namespace WHERE nspname ~ $1', [
      `^gushq_${namespace}_`,
    ]);
    await client.query(`DELETE FROM "${rows[0].nspname}".job`);
  });
}

/** Deletes the plain BullMQ queues in the default prefix or schema. */
export async function dropForeign(url: string) {
  if (url.startsWith('postgres')) return onPostgres(url, (client) => client.query('DROP SCHEMA bullmq CASCADE'));
  return onRedis(url, async (redis) => redis.del(await redis.keys('bull:*')));
}

/** The keys or rows in the whole database, but for format markers and the queue library's own metadata. */
export async function leftovers(url: string): Promise<string[]> {
  if (url.startsWith('redis')) {
    const keys = await onRedis(url, (redis) => redis.keys('*'));
    return keys.filter((key) => !key.endsWith('}:format') && !QUEUE_METADATA.redis.test(key));
  }
  if (url.startsWith('postgres')) {
    return onPostgres(url, async (client) => {
      const { rows } = await client.query(
        "SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables WHERE schemaname !~ '^(pg_|information_)'",
      );
      const tables = rows.map(({ name }) => name).filter((name) => !QUEUE_METADATA.postgres.test(name));
      return rowsOf(tables, async (sql) => (await client.query(sql)).rows);
    });
  }
  const db = openSqlite(url);
  const tables = db.prepare<[], string>(`SELECT '"' || name || '"' FROM sqlite_schema WHERE type = 'table'`).pluck();
  return rowsOf(tables.all(), async (sql) => db.prepare(sql).all()).finally(() => db.close());
}

async function rowsOf(tables: string[], query: (sql: string) => Promise<unknown[]>) {
  const found: string[] = [];
  for (const table of tables.filter((name) => !/\bformat"?$/.test(name))) {
    for (const row of await query(`SELECT * FROM ${table} LIMIT 5`)) found.push(`${table} ${JSON.stringify(row)}`);
  }
  return found;
}
