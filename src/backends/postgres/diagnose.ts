import type { Finding } from '../../engine/backend.js';
import type { Query } from '../sql/dialect.js';

/** Settings with the values under which gush cannot keep its guarantees. */
const RISKS: Record<
  string,
  { isRisky: (value: string) => boolean; level: Finding['level']; risk: string; cure: string }
> = {
  fsync: {
    isRisky: (value) => value === 'off',
    level: 'warning',
    risk: 'a power cut can corrupt the database',
    cure: 'Set fsync = on.',
  },
  synchronous_commit: {
    isRisky: (value) => value === 'off',
    level: 'warning',
    risk: 'a crash of the server loses the last acknowledged writes',
    cure: 'Set synchronous_commit = on.',
  },
  autovacuum: {
    isRisky: (value) => value === 'off',
    level: 'warning',
    risk: 'the tables grow and slow down without bound',
    cure: 'Set autovacuum = on.',
  },
  server_encoding: {
    isRisky: (value) => value !== 'UTF8',
    level: 'warning',
    risk: 'some text cannot be stored',
    cure: "Use a database created with ENCODING 'UTF8'.",
  },
  transaction_read_only: {
    isRisky: (value) => value === 'on',
    level: 'error',
    risk: 'nothing can be written',
    cure: 'Connect to the primary server.',
  },
};

export async function diagnose(query: Query): Promise<Finding[]> {
  const rows = await query<{ name: string; setting: string }>(
    'SELECT name, setting FROM pg_settings WHERE name {inList}',
    [['server_version', ...Object.keys(RISKS)]],
  );
  const settings = new Map(rows.map(({ name, setting }) => [name, setting]));
  const findings = Object.entries(RISKS).map(([check, { isRisky, level, risk, cure }]): Finding => {
    const value = settings.get(check)!;
    const message = `${check} is ${value}`;
    return isRisky(value)
      ? { check, level, message: `${message}, so ${risk}.`, cure }
      : { check, level: 'ok', message };
  });
  return [{ check: 'version', level: 'ok', message: `PostgreSQL ${settings.get('server_version')}` }, ...findings];
}
