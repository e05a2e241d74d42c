import type { Verdict, Write } from '../../engine/backend.js';
import { type Database, LONG_LIMIT, type Statement } from './database.js';
import { isGiven, isLong, Wire } from './wire.js';

/**
 * The most that one statement carries, in characters. A row counts for `ROW_WEIGHT` besides its text, so this is at
 * most 20,000 rows. It keeps each statement quick, and far below the 256 MB that a jsonb value can hold.
 */
const STATEMENT_WEIGHT = 20_000_000;
const ROW_WEIGHT = 1000;
/** `write_step` changes jobs one by one, which beyond this many is slower than `write_batch`. */
const MOST_JOBS_IN_A_STEP = 8;
const PARTS_OF_A_STEP = new Set(['flow', 'epoch', 'lease', 'update', 'tally']);

type Rows = Pick<Write, 'discard' | 'insert' | 'update' | 'counters'>;

/** Sends writes to `write_batch`: a batch of ordinary size in one round trip, which is also its transaction. */
export class Writer {
  readonly #db: Database;
  readonly #batchSql: string;
  readonly #moreSql: string;
  readonly #stepSql: string;

  constructor(db: Database) {
    this.#db = db;
    this.#batchSql = `SELECT ${db.dialect.table('write_batch')}($1, $2, $3, $4, $5) AS verdicts`;
    this.#moreSql = `SELECT ${db.dialect.table('write_more')}($1, $2, $3)`;
    this.#stepSql = `SELECT ${db.dialect.table('write_step')}($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) AS done`;
  }

  async write(writes: Write[]): Promise<Verdict[]> {
    const step = writes.length === 1 && asStep(writes[0]!);
    if (step) {
      const [row] = await this.#db.rows<{ done: boolean }>(this.#db.prepared(this.#stepSql, step));
      if (row!.done) return [{ is: 'ok', counted: [], granted: false }];
    }
    const answers: Verdict[][] = [];
    for (const { items, weight } of inChunks(writes, weightOfWrite)) {
      if (weight > STATEMENT_WEIGHT) answers.push([await this.#writeHuge(items[0]!)]);
      else answers.push((await this.#db.rows<{ verdicts: Verdict[] }>(this.#batch(items)))[0]!.verdicts);
    }
    return answers.flat();
  }

  /** Applies all but the write's rows, and then, unless it was refused or a repeat, the rows in chunks. */
  #writeHuge(write: Write): Promise<Verdict> {
    const { discard = [], insert = [], update = [], counters, ...rest } = write;
    // Counters that the write also adds to cannot wait.
    const counted = new Set(write.count?.map(([key]) => key));
    const entries = Object.entries(counters ?? {});
    const early = counters && Object.fromEntries(entries.filter(([key]) => counted.has(key)));
    const late = entries.filter(([key]) => !counted.has(key));
    const chunks: Rows[] = [
      ...inChunks(discard, weightOfRow).map(({ items }) => ({ discard: items })),
      ...inChunks(insert, weightOfRow).map(({ items }) => ({ insert: items })),
      ...inChunks(update, weightOfRow).map(({ items }) => ({ update: items })),
      ...inChunks(late, weightOfRow).map(({ items }) => ({ counters: Object.fromEntries(items) })),
    ];
    const first = { ...rest, counters: early, partial: true };

    return this.#db.transact(async (client) => {
      // Names share their locks, so holding one for this long would hold up flows that have nothing to do with this one.
      const locks = locksOf([{ ...first, create: undefined, head: undefined }]);
      const statement = { ...this.#batch([first], locks), query_timeout: LONG_LIMIT };
      const { rows } = await client.query<{ verdicts: [Verdict & { applied?: true }] }>(statement);
      const { applied, ...verdict } = rows[0]!.verdicts[0];
      for (const chunk of applied ? chunks : []) {
        const wire = new Wire();
        await client.query(this.#db.prepared(this.#moreSql, [write.flow, JSON.stringify(wire.of(chunk)), wire.texts]));
      }
      return verdict;
    });
  }

  #batch(writes: Write[], locks = locksOf(writes)): Statement {
    const wire = new Wire();
    const json = JSON.stringify(writes.map((write) => wire.of(write)));
    const statement = this.#db.prepared(this.#batchSql, [json, ...locks, wire.texts]);
    return writes.some((write) => write.remove) ? { ...statement, query_timeout: LONG_LIMIT } : statement;
  }
}

/** The arguments of `write_step`, if it can make this write. */
function asStep(write: Write): unknown[] | undefined {
  const { flow, epoch, lease, update = [], tally = {} } = write;
  if (!lease || lease.body === null || update.length > MOST_JOBS_IN_A_STEP) return undefined;
  if (update.some(({ output, log }) => output === null || isLong(output) || log !== undefined)) return undefined;
  if (Object.entries(write).some(([part, value]) => isGiven(value) && !PARTS_OF_A_STEP.has(part))) return undefined;
  const jobs = (['index', 'state', 'record', 'output'] as const).map((field) => update.map((job) => job[field]));
  const keys = Object.keys(tally).sort();
  return [flow, epoch, lease.id, lease.token, lease.seq, lease.body, ...jobs, keys, keys.map((key) => tally[key])];
}

/** The names, flows and leases that `write_batch` locks before it begins. */
function locksOf(writes: Write[]): (string[] | null)[] {
  const names = new Set<string>();
  const flows = new Set<string>();
  const leases = new Set<string>();
  for (const { flow, create, head, lease, close = [], rewrite = [], leave = [], join = [] } of writes) {
    flows.add(flow);
    if (create) names.add(flow);
    if (typeof head?.uniqueKey === 'string') names.add(head.uniqueKey);
    for (const { key } of [...leave, ...join]) names.add(key);
    if (lease) leases.add(lease.id);
    for (const id of close) leases.add(id);
    for (const { id } of rewrite) leases.add(id);
  }
  const several = flows.size > 1 || leases.size > 1;
  return [names.size > 0 ? [...names] : null, several ? [...flows] : null, several ? [...leases] : null];
}

/** Consecutive items up to `STATEMENT_WEIGHT`. A heavier item gets a chunk to itself. */
function inChunks<T>(items: T[], weigh: (item: T) => number): { items: T[]; weight: number }[] {
  const chunks: { items: T[]; weight: number }[] = [];
  for (const item of items) {
    const weight = weigh(item);
    const last = chunks.at(-1);
    if (last && last.weight + weight <= STATEMENT_WEIGHT) {
      last.items.push(item);
      last.weight += weight;
    } else chunks.push({ items: [item], weight });
  }
  return chunks;
}

function weightOfWrite(write: Write): number {
  const { create, head, lease, counters = {} } = write;
  let weight = Object.keys(counters).length * ROW_WEIGHT;
  for (const rows of [[create, head, lease], ...Object.values(write).filter(Array.isArray)]) {
    for (const row of rows) weight += weightOfRow(row);
  }
  return weight;
}

function weightOfRow(row: object | string | number | undefined): number {
  let weight = ROW_WEIGHT;
  if (typeof row !== 'object') return weight;
  for (const value of Object.values(row)) if (typeof value === 'string') weight += value.length;
  return weight;
}
