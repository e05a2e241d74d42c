/** The atomic steps on leases. Each runs inside a transaction. */
import {
  type Amendment,
  type Claim,
  type Claimed,
  type JobRow,
  type NewLease,
  SMALL_FLOW,
  type Store,
} from '../../engine/backend.js';
import {
  FLOW_COLUMNS,
  JOB_COLUMNS,
  LEASE_COLUMNS,
  type StoredFlow,
  type StoredLease,
  toFlow,
  toLease,
} from '../sql/rows.js';
import type { Connection } from './connection.js';

export const ON_OFFER = 'delivery IS NOT NULL AND holder IS NULL';

const backOfQueue = (queue: string, priority: string): string =>
  `(SELECT coalesce(max(offered), 0) + 1 FROM {leases} WHERE queue = ${queue} AND priority = ${priority} AND ${ON_OFFER})`;

const OPEN = `INSERT INTO {leases} (id, flow, queue, priority, delivery, holder, token, check_at, body, offered)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ${backOfQueue('?', '?')}) ON CONFLICT DO NOTHING`;
const CLAIM = `UPDATE {leases} SET holder = ?, token = ?, check_at = ?
  WHERE id = ? AND (token = ? OR (token IS NULL AND delivery IS ?))`;
const AMEND = `UPDATE {leases} AS l SET token = ?, delivery = ?, holder = ?, check_at = ?,
  offered = iif(delivery IS ?, offered, ${backOfQueue('l.queue', 'l.priority')})
  WHERE id = ? AND token IS ? AND delivery IS ?`;
const READ_LEASE = `SELECT ${LEASE_COLUMNS} FROM {leases} WHERE id = ?`;
const READ_FLOW = `SELECT ${FLOW_COLUMNS} FROM {flow_rows} f WHERE id = ?`;
const HAS_MANY_JOBS = `SELECT 1 FROM {job_rows} WHERE position = ? AND flow = ? AND idx >= ${SMALL_FLOW} LIMIT 1`;
const READ_JOBS = `SELECT ${JOB_COLUMNS} FROM {job_rows} WHERE position = ? AND flow = ? ORDER BY idx`;
const READ_DUE = `SELECT ${LEASE_COLUMNS} FROM {leases} WHERE check_at <= ? ORDER BY check_at, id LIMIT ?`;

export function openLease(db: Connection, flow: string, lease: NewLease): void {
  const { id, queue, priority, delivery, holder, token, checkAt, body } = lease;
  db.sql(OPEN).run(id, flow, queue, priority, delivery, holder, token, checkAt, body, queue, priority);
}

export function claimLease(db: Connection, { id, delivery, holder, token, checkAt }: Claim): Claimed | null {
  if (db.sql(CLAIM).run(holder, token, checkAt, id, token, delivery).changes === 0) return null;
  const lease = toLease(db.sql<StoredLease>(READ_LEASE).get(id)!);
  const flow = db.sql<StoredFlow>(READ_FLOW).get(lease.flow);
  if (!flow) return { lease, flow: null, jobs: [] };
  const isSmall = !db.sql(HAS_MANY_JOBS).get(flow.position, flow.id);
  return { lease, flow: toFlow(flow), jobs: isSmall ? db.sql<JobRow>(READ_JOBS).all(flow.position, flow.id) : [] };
}

export function amendLease(db: Connection, { id, from, to }: Amendment): boolean {
  const values = [to.token, to.delivery, to.holder, to.checkAt, to.delivery, id, from.token, from.delivery];
  return db.sql(AMEND).run(values).changes > 0;
}

export function takeDueLeases(
  db: Connection,
  limit: number,
  postpone: number,
): Awaited<ReturnType<Store['dueLeases']>> {
  const now = db.now();
  const leases = db.sql<StoredLease>(READ_DUE).all(now, limit).map(toLease);
  for (const { id } of leases) setCheck(db, id, now + postpone);
  const { next } = db
    .sql<{ next: number | null }>('SELECT min(check_at) AS next FROM {leases} WHERE check_at IS NOT NULL')
    .get()!;
  return { leases, next, now };
}

export function setCheck(db: Connection, lease: string, checkAt: number): void {
  db.sql('UPDATE {leases} SET check_at = ? WHERE id = ?').run(checkAt, lease);
}
