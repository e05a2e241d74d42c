import type { Entry, EntryChange } from '../../engine/backend.js';
import { allOf, type Query } from './dialect.js';

const LIVE = '(e.expires_at IS NULL OR e.expires_at > {now})';
const UPSERT = `INSERT INTO {entries} AS e (kind, key, value, expires_at) VALUES (?, ?, ?, {now} + ?)
  ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at`;

export function readEntries(query: Query, kind: string, keys?: string[]): Promise<Entry[]> {
  const [where, ...params] = allOf(['kind = ?', kind], keys && ['key {inList}', keys], [LIVE]);
  return query(`SELECT key, value, expires_at AS "expiresAt" FROM {entries} e WHERE ${where} ORDER BY key`, params);
}

/** Each comparison is part of the statement that makes the change, so none needs a transaction. */
export async function putEntry(query: Query, change: EntryChange): Promise<boolean> {
  const { kind, key, value, expect, ttl = null } = change;
  await query('DELETE FROM {entries} WHERE expires_at <= {now}');
  if (value === null) return deleteEntry(query, change);

  const changed =
    typeof expect === 'string'
      ? await query(
          `UPDATE {entries} AS e SET value = ?, expires_at = {now} + ?
           WHERE kind = ? AND key = ? AND value IN (?, ?) AND ${LIVE} RETURNING 1`,
          [value, ttl, kind, key, expect, value],
        )
      : await query(`${UPSERT} ${expect === null ? `WHERE e.value = excluded.value OR NOT ${LIVE}` : ''} RETURNING 1`, [
          kind,
          key,
          value,
          ttl,
        ]);
  return changed.length > 0;
}

async function deleteEntry(query: Query, { kind, key, expect }: EntryChange): Promise<boolean> {
  const [where, ...params] = allOf(['kind = ? AND key = ?', kind, key], expect !== undefined && ['value = ?', expect]);
  const deleted = await query(`DELETE FROM {entries} WHERE ${where} RETURNING 1`, params);
  return deleted.length > 0 || expect === undefined || (await readEntries(query, kind, [key])).length === 0;
}
