import pg from 'pg';
import { BackendError, isGushError } from '../../engine/errors.js';

/** Lost connections, rollbacks, lack of resources, shutdowns and timeouts; and a read-only server, as in a failover. */
const TRANSIENT = /^(08|40|53|57|55P03|25P0[34]|25006)/;

/** A huge write does not lock the id and unique key that it takes. Whoever loses that race gets a verdict next time. */
const RACED_FOR = new Set(['flow_rows_pkey', 'flows_by_unique_key']);
const DUPLICATE = '23505';

const CURES: Record<string, string> = {
  '28': 'Check the user and password.',
  '3D': 'Create the database, or name another.',
  '42501': 'Grant this role the privilege, or run "gush migrate" as a role that has it.',
  '25006': 'Connect to the primary server.',
  '53300': 'Lower poolSize, or raise max_connections on the server.',
};

/** Whatever is not the server's own answer is a failure to reach it. */
export function explain(error: unknown, address: string): Error {
  if (isGushError(error)) return error;
  const { message, code = '' } = error as { message: string; code?: string };
  if (!(error instanceof pg.DatabaseError)) {
    return new BackendError(
      `Cannot reach PostgreSQL at ${address}: ${message || code}. Check that it runs, and the URL.`,
      { cause: error, transient: true },
    );
  }
  const cure = CURES[code] ?? CURES[code.slice(0, 2)] ?? '';
  return new BackendError(`PostgreSQL at ${address} refused: ${message}. ${cure}`.trim(), {
    cause: error,
    transient: TRANSIENT.test(code) || (code === DUPLICATE && RACED_FOR.has(error.constraint!)),
  });
}
