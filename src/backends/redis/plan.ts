/**
 * Turns a write into what write.lua takes: flat values that the script mostly hands on to Redis unread, and a small
 * plan, sent as JSON. A plan names no flow, so like writes have the same one, and the script decodes it once.
 */
import type { JobChange, Tally, Write } from '../../engine/backend.js';
import { letterRuns, PAGE, pageMarks } from './hints.js';
import { packContents, packGuards, packJob, packLease, packNullable, packNumber, packTime } from './rows.js';

/** A short input saves a field of its own by sharing one that every write reads. */
const SHORT_INPUT = 200;

export interface Plan {
  /** The write's lease is to stay open. */
  keeps?: true;
  /** A head is the first field that its write sets, and a new flow's shape the third. */
  head?: true;
  create?: true;
  /** How many of the values are jobs to delete, fields to delete, fields to set, counters and new leases, in that order. */
  discard?: number;
  erase?: number;
  set?: number;
  counters?: number;
  open?: number;
  inserted?: number;
  /** One more than the highest index inserted. */
  top?: number;
  runs?: string[];
  rare?: string[];
  kinds?: string[];
  tally?: Tally;
  resetCounters?: true;
  count?: string[];
  /** Stands in for `count` where the answer is known beforehand. */
  counted?: string;
  close?: string[];
  rewrite?: string[];
  /** These two come together. */
  leave?: string[];
  join?: string[];
  remove?: true;
  report?: true;
  /** The staged parts that become the flow's journal: their id, their length, and what they touch. */
  stage?: string;
  staged?: number;
  journal?: 'jobs' | 'leases';
}

/** What comes before each write's values: its plan, which is filled in later, and all that names a flow or lease. */
export function pushHeader({ flow, epoch, lease, notice }: Write, values: string[]): void {
  values.push('', flow, epoch ?? '', notice ?? '');
  if (lease) values.push(lease.id, packNullable(lease.token), `${lease.seq}`, lease.body ?? '');
  else values.push('', '', '', '');
}

/** Appends the write's values to `values`. */
export function planWrite(write: Write, values: string[]): Plan {
  const { lease, tally, count, remove, report } = write;
  const plan: Plan = { keeps: typeof lease?.body === 'string' || undefined, tally, set: undefined };
  if (remove) plan.remove = true;
  if (report) plan.report = true;
  if (write.discard || write.update?.some(erases)) planDeletions(write, plan, values);
  const before = values.length;
  planFields(write, plan, values);
  plan.set = values.length - before || undefined;
  const runs = letterRuns(write);
  if (runs) plan.runs = runs;
  if (write.counters) {
    const counters = Object.entries(write.counters);
    plan.counters = appended(values, () => counters.forEach(([key, value]) => values.push(key, packNumber(value))));
  }
  if (count?.length) plan.count = flatten(count, ([key, amount]) => [key, packNumber(amount)]);
  planLeases(write, plan, values);
  return plan;
}

function appended(values: string[], append: () => void): number | undefined {
  const before = values.length;
  append();
  return values.length - before || undefined;
}

/** `flatMap` is several times slower. */
function flatten<T>(items: T[], columns: (item: T) => string[]): string[] {
  const flat: string[] = [];
  for (const item of items) flat.push(...columns(item));
  return flat;
}

const erases = ({ output, log }: JobChange): boolean => output === null || log === null;

function planDeletions({ discard, update }: Write, plan: Plan, values: string[]): void {
  plan.discard = appended(values, () => discard?.forEach((index) => values.push(`j${index}`)));
  plan.erase = appended(values, () => {
    for (const index of discard ?? []) values.push(`s${index}`, `o${index}`, `g${index}`);
    for (const { index, output, log } of update ?? []) {
      if (output === null) values.push(`o${index}`);
      if (log === null) values.push(`g${index}`);
    }
  });
}

function planFields({ head, create, insert = [], update }: Write, plan: Plan, values: string[]): void {
  const top = insert.reduce((highest, { index }) => Math.max(highest, index + 1), 0);
  if (head) {
    plan.head = true;
    values.push('h', packGuards(head), 'b', packContents(head));
  }
  if (create) {
    const { position, name, input } = create;
    const isShort = input.length <= SHORT_INPUT;
    plan.create = true;
    values.push('n', `${top}\0${insert.length}\0${packNumber(position)}\0${name}\0${isShort ? input : ''}`);
    if (!isShort) values.push('i', input);
  } else if (insert.length > 0) {
    plan.inserted = insert.length;
    plan.top = top;
  }
  for (const job of insert) {
    values.push(`j${job.index}`, packJob(job));
    if (job.state !== 'pending' || job.record !== '' || typeof job.output === 'string') pushChange(job, values);
  }
  if (top > PAGE) for (const mark of pageMarks(insert)) values.push(mark, '');
  if (update) for (const change of update) pushChange(change, values);
}

function pushChange({ index, state, record, output, log }: JobChange, values: string[]): void {
  values.push(`s${index}`, `${state}\0${record}`);
  if (typeof output === 'string') values.push(`o${index}`, packNullable(output));
  if (typeof log === 'string') values.push(`g${index}`, packNullable(log));
}

function planLeases({ close, rewrite, open, leave, join }: Write, plan: Plan, values: string[]): void {
  if (close?.length) plan.close = close;
  if (rewrite?.length) plan.rewrite = flatten(rewrite, ({ id, body }) => [id, body]);
  if (open?.length) {
    plan.open = 3 * open.length;
    for (const lease of open) values.push(lease.id, packLease(lease), packTime(lease.checkAt));
  }
  if (leave?.length || join?.length) {
    plan.leave = flatten(leave ?? [], ({ key, holder }) => [key, holder]);
    plan.join = flatten(join ?? [], ({ key, holder, capacity, lease }) => [
      key,
      holder,
      `${packNumber(capacity)}\0${lease}`,
    ]);
  }
}
