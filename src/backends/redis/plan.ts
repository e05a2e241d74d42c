/**
 * Turns a write into what write.lua takes: a small plan, sent as JSON, and flat values that the script hands on to
 * Redis without looking at them.
 */
import type { JobChange, Tally, Write } from '../../engine/backend.js';
import { pageMarks, letterRuns } from './hints.js';
import { packHead, packJob, packLease, packNullable, packNumber, packTime } from './rows.js';

/** A short input saves a field of its own by sharing one that every write reads. */
const SHORT_INPUT = 200;

export interface Plan {
  flow: string;
  epoch?: string;
  lease?: string;
  token?: string;
  seq?: string;
  /** Left out to close the lease. */
  body?: string;
  create?: string;
  head?: true;
  /** How many of the values are jobs to delete, fields to delete, fields to set and counters, in that order. */
  discard?: number;
  erase?: number;
  set?: number;
  counters?: number;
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
  open?: string[];
  /** These two come together. */
  leave?: string[];
  join?: string[];
  remove?: true;
  notice?: string;
  report?: true;
  /** The staged parts that become the flow's journal: their id, their length, and what they touch. */
  stage?: string;
  staged?: number;
  journal?: 'jobs' | 'leases';
}

/** Appends the write's values to `values`. */
export function planWrite(write: Write, values: string[]): Plan {
  const { flow, lease, tally, count, remove, notice, report } = write;
  const plan: Plan = {
    flow,
    epoch: write.epoch ?? undefined,
    tally,
    remove,
    notice,
    report,
    lease: lease?.id,
    token: lease && packNullable(lease.token),
    seq: lease && `${lease.seq}`,
    body: lease?.body ?? undefined,
    set: undefined,
  };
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
  planLeases(write, plan);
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

function planFields({ head, create, insert, update }: Write, plan: Plan, values: string[]): void {
  if (head) {
    const [small, large] = packHead(head);
    plan.head = true;
    values.push('h', small, 'b', large);
  }
  if (create) {
    const isShort = create.input.length <= SHORT_INPUT;
    plan.create = `${packNumber(create.position)}\0${create.name}\0${isShort ? create.input : ''}`;
    if (!isShort) values.push('i', create.input);
  }
  if (insert?.length) {
    plan.inserted = insert.length;
    plan.top = 0;
    for (const job of insert) {
      plan.top = Math.max(plan.top, job.index + 1);
      values.push(`j${job.index}`, packJob(job));
      if (job.state !== 'pending' || job.record !== '' || typeof job.output === 'string') pushChange(job, values);
    }
    for (const mark of pageMarks(insert)) values.push(mark, '');
  }
  for (const change of update ?? []) pushChange(change, values);
}

function pushChange({ index, state, record, output, log }: JobChange, values: string[]): void {
  values.push(`s${index}`, `${state}\0${record}`);
  if (typeof output === 'string') values.push(`o${index}`, packNullable(output));
  if (typeof log === 'string') values.push(`g${index}`, packNullable(log));
}

function planLeases({ close, rewrite, open, leave, join }: Write, plan: Plan): void {
  if (close?.length) plan.close = close;
  if (rewrite?.length) plan.rewrite = flatten(rewrite, ({ id, body }) => [id, body]);
  if (open?.length) plan.open = flatten(open, (lease) => [lease.id, packLease(lease), packTime(lease.checkAt)]);
  if (leave?.length || join?.length) {
    plan.leave = flatten(leave ?? [], ({ key, holder }) => [key, holder]);
    plan.join = flatten(join ?? [], ({ key, holder, capacity, lease }) => [
      key,
      holder,
      `${packNumber(capacity)}\0${lease}`,
    ]);
  }
}
