import type { FlowRow, LeaseRow, Tally } from '../../engine/backend.js';

/** Selected from `flow_rows` under the alias `f`. */
export const FLOW_COLUMNS = `f.id, f.name, f.position, f.epoch, f.status, f.started_at AS "startedAt",
  f.finished_at AS "finishedAt", f.expires_at AS "expiresAt", f.unique_key AS "uniqueKey", f.meta, f.output, f.error,
  CAST(f.tally AS text) AS tally, (SELECT input FROM {flow_inputs} WHERE flow = f.id) AS input`;

export const JOB_COLUMNS = 'idx AS "index", name, class, queue, spec, input, state, record';

export const LEASE_COLUMNS =
  'id, flow, queue, priority, body, delivery, holder, token, check_at AS "checkAt", seq, counted';

/** Selects a flow's jobs by the index that holds them. Takes the flow's id twice. */
export const JOBS_OF_FLOW = 'position = (SELECT position FROM {flow_rows} WHERE id = ?) AND flow = ?';

export type StoredFlow = Omit<FlowRow, 'tally'> & { tally: string };
export type StoredLease = Omit<LeaseRow, 'counted'> & { counted: string };

export function toFlow(row: StoredFlow): FlowRow {
  return { ...row, tally: JSON.parse(row.tally) as Tally };
}

export function toLease(row: StoredLease): LeaseRow {
  return { ...row, counted: JSON.parse(row.counted) as number[] };
}
