import { createHash } from 'node:crypto';
import pg from 'pg';
import type { Dialect } from '../sql/dialect.js';

/** Also the channel of the namespace's notices. Never a bare `gush`: a role of that name would put its tables there. */
export function storeSchema(namespace: string): string {
  return `gush_${namespace}`;
}

/** BullMQ allows no `.` or `-` in its schema's name, so a hash keeps namespaces apart. */
export function queueSchema(namespace: string): string {
  const hash = createHash('sha256').update(namespace).digest('hex').slice(0, 8);
  return `gushq_${namespace.replaceAll(/\W/g, '_')}_${hash}`;
}

export function dialectOf(namespace: string): Dialect {
  const schema = pg.escapeIdentifier(storeSchema(namespace));
  const table = (name: string): string => `${schema}.${name}`;
  return {
    table,
    index: (name) => name,
    bytewise: 'text COLLATE "C"',
    now: `(SELECT ${table('now_ms')}())`,
    inList: '= ANY (?)',
    migrations: new URL('migrations/', import.meta.url),
  };
}
