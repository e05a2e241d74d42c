/**
 * Finds jobs with no index on the states that every job passes through. Where an index leaves few candidates, they are
 * sorted. Otherwise a call walks a stretch of the jobs in order, which fills a page when matches are common. Failing
 * that, one pass over the table is several times quicker than walking on, unless the table is too big for one call.
 */
import type { JobFilter, JobRow, JobScan } from '../../engine/backend.js';
import { fewCandidates } from './candidates.js';
import { allOf, type Condition, oneOf, type Query } from './dialect.js';
import { JOB_COLUMNS, JOBS_OF_FLOW } from './rows.js';

const STRETCH = 20_000;
const MOST_JOBS_IN_A_PASS = 3_000_000;
const IN_ORDER = 'ORDER BY position DESC, flow DESC, idx';

/** Where a job stands in the order of a scan. */
type Place = [position: number, flow: string, index: number];
type Found = JobRow & { position: number; flow: string };

const START: Place = [Number.MAX_SAFE_INTEGER, '', -1];

export async function scanJobs(
  query: Query,
  filter: JobFilter,
  cursor: string | null,
  limit: number,
): Promise<JobScan> {
  const after = cursor === null ? START : (JSON.parse(cursor) as Place);
  const { found, reached } =
    filter.flow === undefined
      ? await scanAll(query, filter, after, limit)
      : { found: await scanFlow(query, filter.flow, filter, after[2], limit), reached: null };

  const last = found[limit - 1];
  const next = last ? [last.position, last.flow, last.index] : reached;
  return {
    jobs: found.map(({ position: _position, flow, ...job }) => ({ flow, job })),
    cursor: next && JSON.stringify(next),
  };
}

/** `IS TRUE` keeps the choice of an index from the planner, which cannot know how many jobs match. */
function matches({ states, class: className, queue }: JobFilter): Condition {
  const [sql, ...params] = allOf(
    ["class <> ''"],
    states && oneOf('state', states),
    className !== undefined && ['class = ?', className],
    queue !== undefined && ['queue = ?', queue],
  );
  return [`(${sql}) IS TRUE`, ...params];
}

async function scanFlow(query: Query, flow: string, filter: JobFilter, after: number, limit: number): Promise<Found[]> {
  const { name } = filter;
  const matching = matches(filter);
  const unindexed: Condition = ["flow || '' = ? AND idx + 0 > ?", flow, after];
  if (name === undefined) {
    const few = await fewCandidates(query, filter, STRETCH);
    if (few) return sift(query, allOf(few, unindexed, matching), limit);
    return walk(query, allOf([`${JOBS_OF_FLOW} AND idx > ?`, flow, flow, after], matching), limit);
  }
  const named: Condition = [
    `substr(name, 1, 200) = substr(?, 1, 200) AND -position = (SELECT -position FROM {flow_rows} WHERE id = ?)
     AND name = ?`,
    name,
    flow,
    name,
  ];
  return sift(query, allOf(named, unindexed, matching), limit);
}

/** `reached` is where to go on from if the page is not full, or null if nothing is left. */
async function scanAll(
  query: Query,
  filter: JobFilter,
  after: Place,
  limit: number,
): Promise<{ found: Found[]; reached: Place | null }> {
  const matching = matches(filter);
  const few = await fewCandidates(query, filter, STRETCH);
  if (few) return { found: await sift(query, allOf(few, beyond(after), matching), limit), reached: null };

  const found: Found[] = [];
  const [position, flow, index] = after;
  const restOfFlow: Condition = ['position = ? AND flow = ? AND idx > ?', position, flow, index];
  const olderFlows: Condition = ['(position, flow) < (?, ?)', position, flow];

  for (const range of [restOfFlow, olderFlows]) {
    const edge = await endOfStretch(query, range);
    const within: Condition | false = edge !== null && [
      'position >= ? AND (position > ? OR flow > ? OR (flow = ? AND idx <= ?))',
      edge[0],
      edge[0],
      edge[1],
      edge[1],
      edge[2],
    ];
    found.push(...(await walk(query, allOf(range, within, matching), limit - found.length)));
    if (found.length === limit) break;
    if (edge === null) continue;
    if ((await countJobs(query)) > MOST_JOBS_IN_A_PASS) return { found, reached: edge };
    found.push(...(await sift(query, allOf(matching, beyond(edge)), limit - found.length)));
    break;
  }
  return { found, reached: null };
}

/** Written so that no index applies. */
function beyond([position, flow, index]: Place): Condition {
  const sql = '(position + 0 < ? OR (position + 0 = ? AND (flow < ? OR (flow = ? AND idx > ?))))';
  return [sql, position, position, flow, flow, index];
}

async function endOfStretch(query: Query, [where, ...params]: Condition): Promise<Place | null> {
  const [row] = await query<{ position: number; flow: string; idx: number }>(
    `SELECT position, flow, idx FROM {job_rows} WHERE ${where} ${IN_ORDER} LIMIT 1 OFFSET ${STRETCH}`,
    params,
  );
  return row ? [row.position, row.flow, row.idx] : null;
}

async function countJobs(query: Query): Promise<number> {
  const [row] = await query<{ jobs: number | null }>(
    "SELECT CAST(sum(amount) AS bigint) AS jobs FROM {totals} WHERE key LIKE 'total:%'",
  );
  return row?.jobs ?? 0;
}

function walk(query: Query, [where, ...params]: Condition, limit: number): Promise<Found[]> {
  return query(`SELECT position, flow, ${JOB_COLUMNS} FROM {job_rows} WHERE ${where} ${IN_ORDER} LIMIT ?`, [
    ...params,
    limit,
  ]);
}

/** Sorts the keys of the matches instead of walking the index, and reads whole rows only for the page. */
function sift(query: Query, [where, ...params]: Condition, limit: number): Promise<Found[]> {
  return query(
    `SELECT position, flow, ${JOB_COLUMNS} FROM (
       SELECT position, flow, idx FROM {job_rows} WHERE ${where} ORDER BY position + 0 DESC, flow DESC, idx LIMIT ?
     ) page JOIN {job_rows} USING (position, flow, idx) ${IN_ORDER}`,
    [...params, limit],
  );
}
