/** Finding jobs across flows. The store filters by state, queue and class; the rest is filtered and sorted here. */
import type { JobFilter, JobRow } from '../backend.js';
import type { JobData } from '../data.js';
import { type AnyClass, isRunnableClass, storedName } from '../definition/classes.js';
import { type JobRecord, toFlowState } from '../rules/model.js';
import { countsByQueue, countsOf } from '../runtime/counts.js';
import type { Runtime } from '../runtime/runtime.js';
import type { JobState } from '../states.js';
import * as check from '../values/check.js';
import { propertyTest } from '../values/properties.js';
import { checkStates, describeByIndex, scanJobs } from './jobs.js';
import { parseMoment } from './listing.js';

type Key = string | number | undefined;
const between = (from: number | undefined, to: number | undefined): Key =>
  from === undefined || to === undefined ? undefined : to - from;

const SORT_KEYS = {
  name: (job) => job.name,
  queue: (job) => job.queue,
  class: (job) => job.class,
  state: (job) => job.state,
  label: (_job, record) => record.label,
  enqueuedAt: (_job, record) => record.enqueuedAt,
  startedAt: (_job, record) => record.startedAt,
  finishedAt: (_job, record) => record.finishedAt,
  queued: (_job, record, now) => between(record.enqueuedAt, record.startedAt ?? record.finishedAt ?? now),
  duration: (_job, record, now) => between(record.startedAt, record.finishedAt ?? now),
} satisfies Record<string, (job: JobRow, record: JobRecord, now: number) => Key>;

export type JobSort = keyof typeof SORT_KEYS;
export const JOB_SORTS = Object.keys(SORT_KEYS) as JobSort[];

export interface JobQuery {
  /** A flow's id. */
  flow?: string | undefined;
  state?: JobState | readonly JobState[] | undefined;
  queue?: string | undefined;
  /** A class, or its stored name. */
  class?: string | AnyClass | undefined;
  /** Part of the label, in any case. */
  label?: string | undefined;
  /** `host:pid`, or a host. */
  worker?: string | undefined;
  /** Bounds on when it started or, if it has not, became ready: a time, or a duration that counts back from now. */
  since?: Date | string | undefined;
  until?: Date | string | undefined;
  /** By dotted path or nested: a value to equal, or any of `{ eq, gt, gte, lt, lte }`. */
  properties?: Record<string, unknown> | undefined;
  /** Without one, the newest flow's jobs come first. Jobs that lack the value come last. */
  sort?: JobSort | undefined;
  /** `asc` by default. */
  order?: 'asc' | 'desc' | undefined;
  offset?: number | undefined;
  /** 100 by default. */
  limit?: number | undefined;
}

export interface JobPage {
  jobs: JobData[];
  hasMore: boolean;
  /** False if the scan reached its bound, so that older jobs were not looked at. */
  isComplete: boolean;
  scanned: number;
}

const OPTIONS = [
  'flow',
  'state',
  'queue',
  'class',
  'label',
  'worker',
  'since',
  'until',
  'properties',
  'sort',
  'order',
  'offset',
  'limit',
];
const SCAN_PAGE = 1000;
/** What a call to the store counts for against a bound, since one that finds nothing has done work too. */
const JOBS_PER_CALL = 250;

interface Match {
  flow: string;
  index: number;
  key: Key;
}

function testsOf(
  { label, worker, since, until, properties }: JobQuery,
  now: number,
): ((record: JobRecord) => boolean)[] {
  const tests: ((record: JobRecord) => boolean)[] = [];
  if (label !== undefined) {
    const part = check.checkName(label, 'label').toLowerCase();
    tests.push((record) => record.label?.toLowerCase().includes(part) ?? false);
  }
  if (worker !== undefined) {
    const host = `${check.checkName(worker, 'worker')}:`;
    tests.push((record) => record.worker === worker || (record.worker?.startsWith(host) ?? false));
  }
  if (since !== undefined || until !== undefined) {
    const from = since === undefined ? 0 : parseMoment(since, 'since', now);
    const to = until === undefined ? Infinity : parseMoment(until, 'until', now);
    tests.push(({ enqueuedAt = NaN, startedAt = enqueuedAt }) => startedAt >= from && startedAt < to);
  }
  if (properties !== undefined) {
    const test = propertyTest(properties);
    tests.push((record) => test(JSON.parse(record.properties ?? '{}')));
  }
  return tests;
}

function comparing(order: 'asc' | 'desc'): (a: Match, b: Match) => number {
  const sign = order === 'asc' ? 1 : -1;
  return ({ key: a }, { key: b }) => (a === b ? 0 : a === undefined ? 1 : b === undefined ? -1 : a < b ? -sign : sign);
}

/** The tally says how many jobs have a state and queue, which spares a long look for more where there are none. */
async function* scanCounted(runtime: Runtime, filter: JobFilter, pageSize: number): ReturnType<typeof scanJobs> {
  const { flow, states, queue } = filter;
  if (flow !== undefined || (!states && queue === undefined)) return yield* scanJobs(runtime, filter, pageSize);
  const count = async (): Promise<number> => {
    const tally = await runtime.connection.store((store) => store.tally());
    const counts = queue === undefined ? countsOf(tally) : countsByQueue(tally).get(queue);
    return (states ?? (['total'] as const)).reduce((sum, state) => sum + (counts?.[state] ?? 0), 0);
  };
  const expected = await count();
  if (expected === 0) return;
  let found = 0;
  for await (const page of scanJobs(runtime, filter, Math.min(pageSize, expected))) {
    yield page;
    if ((found += page.length) === expected && (await count()) === expected) return;
  }
}

/** Looks at no more than about `bound` stored jobs. Memory grows with the page asked for, not with the scan. */
export async function searchJobs(
  runtime: Runtime,
  query: JobQuery,
  bound = Infinity,
  mostParents?: number,
): Promise<JobPage> {
  check.checkOptions(query, OPTIONS, 'findJobs()');
  const named = (key: 'flow' | 'queue' | 'class'): string | undefined =>
    query[key] === undefined ? undefined : check.checkName(query[key], key);
  const filter = {
    flow: named('flow'),
    queue: named('queue'),
    class: isRunnableClass(query.class) ? storedName(query.class) : named('class'),
    states: checkStates(query.state),
  };
  const keyOf = query.sort === undefined ? undefined : SORT_KEYS[check.checkChoice(query.sort, 'sort', JOB_SORTS)];
  const compare = comparing(check.checkChoice(query.order ?? 'asc', 'order', ['asc', 'desc']));
  const offset = check.checkInteger(query.offset ?? 0, 'offset', 0);
  const end = offset + (query.limit === Infinity ? Infinity : check.checkInteger(query.limit ?? 100, 'limit', 0));
  await runtime.connection.open();
  const now = runtime.now();
  const tests = testsOf(query, now);
  const needsRecord = tests.length > 0 || keyOf !== undefined;
  let matches: Match[] = [];
  let scanned = 0;
  let calls = 0;
  let isComplete = true;
  for await (const page of scanCounted(runtime, filter, needsRecord ? SCAN_PAGE : Math.min(end + 1, SCAN_PAGE))) {
    const hasSeenEnough = needsRecord && scanned >= bound && page.length > 0;
    isComplete = !hasSeenEnough && calls++ <= bound / JOBS_PER_CALL;
    if (!isComplete) break;
    scanned += page.length;
    for (const { flow, job } of page) {
      const record = needsRecord && job.record !== '' ? (JSON.parse(job.record) as JobRecord) : {};
      if (tests.every((test) => test(record))) matches.push({ flow, index: job.index, key: keyOf?.(job, record, now) });
    }
    if (!keyOf && matches.length > end) break;
    if (matches.length > 2 * end + SCAN_PAGE) matches = matches.sort(compare).slice(0, end + 1);
  }
  const jobs = await describeMatches(runtime, matches.sort(compare).slice(offset, end), mostParents);
  return { jobs, hasMore: matches.length > end, isComplete, scanned };
}

/** A job whose flow was removed meanwhile is left out. */
async function describeMatches(runtime: Runtime, matches: Match[], mostParents?: number): Promise<JobData[]> {
  const byFlow = new Map<string, number[]>();
  for (const { flow, index } of matches) (byFlow.get(flow) ?? byFlow.set(flow, []).get(flow)!).push(index);
  const described = new Map<string, Map<number, JobData>>();
  const describe = async ([id, indexes]: [string, number[]]): Promise<void> => {
    const row = await runtime.connection.readFlow(id);
    if (row) described.set(id, await describeByIndex(runtime, toFlowState(row), indexes, mostParents));
  };
  const flows = [...byFlow];
  for (let at = 0; at < flows.length; at += 100) await Promise.all(flows.slice(at, at + 100).map(describe));
  return matches.flatMap(({ flow, index }) => described.get(flow)?.get(index) ?? []);
}
