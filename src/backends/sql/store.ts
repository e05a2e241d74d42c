import type {
  Entry,
  EntryChange,
  FlowFilter,
  FlowPage,
  FlowRow,
  JobFilter,
  JobRow,
  JobScan,
  LeaseRow,
  Opaque,
  Tally,
} from '../../engine/backend.js';
import { allOf, type Condition, oneOf, type Query } from './dialect.js';
import { putEntry, readEntries } from './entries.js';
import {
  FLOW_COLUMNS,
  JOB_COLUMNS,
  LEASE_COLUMNS,
  type StoredFlow,
  type StoredLease,
  toFlow,
  toLease,
} from './rows.js';
import { scanJobs } from './scan.js';

/** The part of a store that is the same in both dialects: reads and entries. Each dialect adds its atomic steps. */
export abstract class SqlStore {
  protected readonly query: Query;
  /** A condition that finds each job by its key, given the flow's id twice and a list of indexes. */
  protected abstract readonly jobsAtIndexes: string;

  constructor(query: Query) {
    this.query = query;
  }

  async now(): Promise<number> {
    const [row] = await this.query<{ now: number }>('SELECT {now} AS now');
    return row!.now;
  }

  async readFlows(ids: string[]): Promise<(FlowRow | null)[]> {
    const rows = await this.query<StoredFlow>(`SELECT ${FLOW_COLUMNS} FROM {flow_rows} f WHERE id {inList}`, [ids]);
    const byId = new Map(rows.map((row) => [row.id, toFlow(row)]));
    return ids.map((id) => byId.get(id) ?? null);
  }

  async matchFlows(prefix: string, limit: number): Promise<string[]> {
    const rows = await this.query<{ id: string }>('SELECT id FROM {flow_rows} WHERE id >= ? ORDER BY id LIMIT ?', [
      prefix,
      limit,
    ]);
    return rows.map(({ id }) => id).filter((id) => id.startsWith(prefix));
  }

  listFlows(filter: FlowFilter, { offset, limit, order }: FlowPage): Promise<FlowRow[]> {
    const ordering = order === 'desc' ? 'position DESC, id DESC' : 'position, id';
    return this.#pageOfFlows(flowCondition(filter), ordering, offset, limit);
  }

  async countFlows(filter: FlowFilter): Promise<number> {
    const [where, ...params] = flowCondition(filter);
    const [row] = await this.query<{ flows: number }>(
      `SELECT count(*) AS flows FROM {flow_rows} WHERE ${where}`,
      params,
    );
    return row!.flows;
  }

  expiredFlows(offset: number, limit: number): Promise<FlowRow[]> {
    return this.#pageOfFlows(['expires_at <= {now}'], 'expires_at, id', offset, limit);
  }

  async tally(): Promise<Tally> {
    const rows = await this.query<{ key: string; amount: number }>(
      'SELECT key, CAST(sum(amount) AS bigint) AS amount FROM {totals} GROUP BY key HAVING sum(amount) <> 0',
    );
    return Object.fromEntries(rows.map(({ key, amount }) => [key, amount]));
  }

  async readJobs(flow: string, indexes: number[], { outputs }: { outputs: boolean }): Promise<JobRow[]> {
    const jobs = await this.#jobsAt<JobRow>(flow, indexes, outputs ? `${JOB_COLUMNS}, output` : JOB_COLUMNS);
    return jobs.filter((job) => job !== undefined);
  }

  async readLogs(flow: string, indexes: number[]): Promise<(Opaque | null)[]> {
    const jobs = await this.#jobsAt<{ index: number; log: Opaque | null }>(flow, indexes, 'idx AS "index", log');
    return jobs.map((job) => job?.log ?? null);
  }

  scanJobs(filter: JobFilter, cursor: string | null, limit: number): Promise<JobScan> {
    return scanJobs(this.query, filter, cursor, limit);
  }

  async leasesOf(flows: string[]): Promise<LeaseRow[]> {
    const rows = await this.query<StoredLease>(
      `SELECT ${LEASE_COLUMNS} FROM {leases} WHERE flow {inList} ORDER BY flow, id`,
      [flows],
    );
    const rank = new Map(flows.map((flow, place) => [flow, place]));
    return rows.map(toLease).toSorted((a, b) => rank.get(a.flow)! - rank.get(b.flow)!);
  }

  readEntries(kind: string, keys?: string[]): Promise<Entry[]> {
    return readEntries(this.query, kind, keys);
  }

  putEntry(change: EntryChange): Promise<boolean> {
    return putEntry(this.query, change);
  }

  /** The inner query skips the offset without reading inputs and outputs. */
  async #pageOfFlows(
    [where, ...params]: Condition,
    ordering: string,
    offset: number,
    limit: number,
  ): Promise<FlowRow[]> {
    const rows = await this.query<StoredFlow>(
      `SELECT ${FLOW_COLUMNS} FROM (SELECT id FROM {flow_rows} WHERE ${where} ORDER BY ${ordering} LIMIT ? OFFSET ?) page
       JOIN {flow_rows} f USING (id) ORDER BY ${ordering}`,
      [...params, limit, offset],
    );
    return rows.map(toFlow);
  }

  async #jobsAt<Row extends { index: number }>(
    flow: string,
    indexes: number[],
    columns: string,
  ): Promise<(Row | undefined)[]> {
    const rows = await this.query<Row>(`SELECT ${columns} FROM {job_rows} WHERE ${this.jobsAtIndexes}`, [
      flow,
      flow,
      indexes,
    ]);
    const byIndex = new Map(rows.map((row) => [row.index, row]));
    return indexes.map((index) => byIndex.get(index));
  }
}

function flowCondition({ statuses, name, since, until }: FlowFilter): Condition {
  return allOf(
    statuses && oneOf('status', statuses),
    name !== undefined && ['name = ?', name],
    since !== undefined && ['position >= ?', since],
    until !== undefined && ['position < ?', until],
  );
}
