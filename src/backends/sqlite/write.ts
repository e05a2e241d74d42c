/** Applies a batch of writes inside a transaction. postgres/migrations/001-write.sql is its twin. */
import type { FlowHead, Tally, Verdict, Write } from '../../engine/backend.js';
import type { Connection } from './connection.js';
import { openLease, setCheck } from './leases.js';

interface Flow {
  position: number;
  epoch: string;
  tally: string;
}

/** `notices` are those of the writes that were applied, to be published after the commit. */
export function applyWrites(db: Connection, writes: Write[]): { verdicts: Verdict[]; notices: string[] } {
  const totals: Tally = {};
  const notices: string[] = [];
  const verdicts = writes.map((write) => {
    const flow = readFlow(db, write.flow);
    let verdict = judge(db, write, flow);
    if (!verdict) {
      verdict = apply(db, write, flow, totals);
      if (write.notice !== undefined) notices.push(write.notice);
    }
    if (verdict.is === 'ok' && write.report) verdict.tally = tallyOf(readFlow(db, write.flow));
    return verdict;
  });
  addToTotals(db, totals);
  return { verdicts, notices };
}

/** The verdict of a write that is refused or repeated, or undefined for one to apply. */
function judge(db: Connection, write: Write, flow: Flow | undefined): Verdict | undefined {
  const { lease, head } = write;
  if (lease) {
    const stored = db
      .sql<{ seq: number; counted: string }>('SELECT seq, counted FROM {leases} WHERE id = ? AND token = ?')
      .get(lease.id, lease.token);
    if (stored?.seq === lease.seq) return repeat(JSON.parse(stored.counted) as number[]);
    if (stored?.seq !== lease.seq - 1) return { is: 'revoked' };
  }
  if (head && flow?.epoch === head.epoch) return repeat([]);
  if (write.create && flow) return { is: 'exists' };
  if (write.epoch !== null && flow?.epoch !== write.epoch) return { is: 'stale' };
  if (head && head.uniqueKey !== null) {
    const other = db
      .sql<{ id: string }>('SELECT id FROM {flow_rows} WHERE unique_key = ? AND id <> ?')
      .get(head.uniqueKey, write.flow);
    if (other) return { is: 'overlap', flow: other.id };
  }
  return undefined;
}

function repeat(counted: number[]): Verdict {
  return { is: 'ok', counted, granted: false };
}

function apply(db: Connection, write: Write, flow: Flow | undefined, totals: Tally): Verdict {
  const position = write.create?.position ?? flow?.position;
  const tally = tallyOf(flow);
  if (write.tally) {
    add(tally, write.tally, 1);
    add(totals, write.tally, 1);
  }
  changeFlow(db, write, tally);
  if (position !== undefined) changeJobs(db, write, position);
  const counted = changeCounters(db, write);
  changeLeases(db, write, counted);
  const granted = changeLines(db, write);
  if (write.remove && position !== undefined) {
    removeFlow(db, write.flow, position);
    add(totals, tally, -1);
  }
  return { is: 'ok', counted, granted };
}

function changeFlow(db: Connection, write: Write, tally: Tally): void {
  const { flow, create, head } = write;
  if (create && head) {
    db.sql(
      `INSERT INTO {flow_rows} (epoch, status, started_at, finished_at, expires_at, unique_key, meta, output, error,
       tally, id, name, position) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    ).run(headValues(head), JSON.stringify(tally), flow, create.name, create.position);
    db.sql('INSERT INTO {flow_inputs} (flow, input) VALUES (?, ?)').run(flow, create.input);
  } else if (head) {
    db.sql(
      `UPDATE {flow_rows} SET epoch = ?, status = ?, started_at = ?, finished_at = ?, expires_at = ?, unique_key = ?,
       meta = ?, output = ?, error = ?, tally = ? WHERE id = ?`,
    ).run(headValues(head), JSON.stringify(tally), flow);
  } else if (write.tally) {
    db.sql('UPDATE {flow_rows} SET tally = ? WHERE id = ?').run(JSON.stringify(tally), flow);
  }
}

function headValues(head: FlowHead): unknown[] {
  const { epoch, status, startedAt, finishedAt, expiresAt, uniqueKey, meta, output, error } = head;
  return [epoch, status, startedAt, finishedAt, expiresAt, uniqueKey, meta, output, error];
}

function changeJobs(db: Connection, { flow, discard = [], insert = [], update = [] }: Write, position: number): void {
  for (const index of discard) {
    db.sql('DELETE FROM {job_rows} WHERE position = ? AND flow = ? AND idx = ?').run(position, flow, index);
  }
  for (const { index, name, class: className, queue, spec, input, state, record, output = null } of insert) {
    db.sql(
      `INSERT INTO {job_rows} (position, flow, idx, name, class, queue, spec, input, state, record, output)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
    ).run(position, flow, index, name, className, queue, spec, input, state, record, output);
  }
  for (const { index, state, record, output, log } of update) {
    db.sql(
      `UPDATE {job_rows} SET state = ?, record = ?, output = iif(?, output, ?), log = iif(?, log, ?)
       WHERE position = ? AND flow = ? AND idx = ?`,
    ).run(state, record, Number(output === undefined), output, Number(log === undefined), log, position, flow, index);
  }
}

function changeCounters(db: Connection, { flow, counters, count = [] }: Write): number[] {
  const addTo = ([key, amount]: [string, number]): number =>
    db
      .sql<{ amount: number }>(
        `INSERT INTO {counters} (flow, key, amount) VALUES (?, ?, ?)
         ON CONFLICT DO UPDATE SET amount = amount + excluded.amount RETURNING amount`,
      )
      .get(flow, key, amount)!.amount;
  if (counters) {
    db.sql('DELETE FROM {counters} WHERE flow = ?').run(flow);
    Object.entries(counters).forEach(addTo);
  }
  return count.map(addTo);
}

function changeLeases(db: Connection, write: Write, counted: number[]): void {
  const { flow, lease, close = [], rewrite = [], open = [] } = write;
  if (lease?.body === null) {
    db.sql('DELETE FROM {leases} WHERE id = ?').run(lease.id);
  } else if (lease) {
    const values = [lease.seq, JSON.stringify(counted), lease.body, lease.id];
    db.sql('UPDATE {leases} SET seq = ?, counted = ?, body = ? WHERE id = ?').run(values);
  }
  for (const id of close) db.sql('DELETE FROM {leases} WHERE id = ? AND flow = ?').run(id, flow);
  for (const { id, body } of rewrite)
    db.sql('UPDATE {leases} SET body = ? WHERE id = ? AND flow = ?').run(body, id, flow);
  for (const opened of open) openLease(db, flow, opened);
}

/** Returns whether some waiter became a holder. */
function changeLines(db: Connection, { leave = [], join = [] }: Write): boolean {
  for (const { key, holder } of leave) db.sql('DELETE FROM {tickets} WHERE key = ? AND holder = ?').run(key, holder);
  for (const { key, holder, capacity, lease } of join) {
    db.sql(
      `INSERT INTO {tickets} (key, holder, capacity, lease, place)
       VALUES (?, ?, ?, ?, (SELECT coalesce(max(place), 0) + 1 FROM {tickets} WHERE key = ? AND place IS NOT NULL))
       ON CONFLICT DO NOTHING`,
    ).run(key, holder, capacity, lease, key);
  }
  const touched = new Set([...leave, ...join].map(({ key }) => key));
  return [...touched].filter((key) => grant(db, key)).length > 0;
}

function grant(db: Connection, key: string): boolean {
  const firstWaiter = db.sql<{ holder: string; capacity: number; lease: string }>(
    'SELECT holder, capacity, lease FROM {tickets} WHERE key = ? AND place IS NOT NULL ORDER BY place LIMIT 1',
  );
  const { holders } = db
    .sql<{ holders: number }>('SELECT count(*) AS holders FROM {tickets} WHERE key = ? AND place IS NULL')
    .get(key)!;
  for (let granted = 0; ; granted++) {
    const waiter = firstWaiter.get(key);
    if (!waiter || holders + granted >= waiter.capacity) return granted > 0;
    db.sql('UPDATE {tickets} SET place = NULL WHERE key = ? AND holder = ?').run(key, waiter.holder);
    setCheck(db, waiter.lease, db.now());
  }
}

function removeFlow(db: Connection, flow: string, position: number): void {
  db.sql('DELETE FROM {job_rows} WHERE position = ? AND flow = ?').run(position, flow);
  db.sql('DELETE FROM {counters} WHERE flow = ?').run(flow);
  db.sql('DELETE FROM {flow_inputs} WHERE flow = ?').run(flow);
  db.sql('DELETE FROM {flow_rows} WHERE id = ?').run(flow);
}

function addToTotals(db: Connection, totals: Tally): void {
  const changes = Object.entries(totals);
  for (const change of changes) {
    db.sql(
      `INSERT INTO {totals} (shard, key, amount) VALUES (0, ?, ?)
       ON CONFLICT DO UPDATE SET amount = amount + excluded.amount`,
    ).run(change);
  }
  if (changes.length > 0) db.sql('DELETE FROM {totals} WHERE amount = 0').run();
}

function readFlow(db: Connection, id: string): Flow | undefined {
  return db.sql<Flow>('SELECT position, epoch, tally FROM {flow_rows} WHERE id = ?').get(id);
}

function tallyOf(flow: Flow | undefined): Tally {
  return flow ? (JSON.parse(flow.tally) as Tally) : {};
}

function add(sum: Tally, change: Tally, sign: 1 | -1): void {
  for (const [key, amount] of Object.entries(change)) {
    sum[key] = (sum[key] ?? 0) + sign * amount;
    if (sum[key] === 0) delete sum[key];
  }
}
