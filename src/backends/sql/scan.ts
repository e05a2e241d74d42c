/**
 * Finds jobs with no index on their state, queue or class, which every run of a job would have to keep up. A call walks
 * a stretch of the jobs in order, which fills a page when matches are common. Where they are rare, one pass over the
 * table in its own order is several times quicker than walking on, as long as the table is not too big for one call.
 */
import type { JobFilter, JobRow, JobScan } from '../../engine/backend.js';
import { allOf, type Condition, oneOf, type Query } from './dialect.js';
import { JOB_COLUMNS, JOBS_OF_FLOW } from './rows.js';

const STRETCH = 20_000;
const MOST_JOBS_IN_A_PASS = 3_000_000;
const IN_ORDER = 'ORDER BY position DESC, flow DESC, idx';

/** Where a job stands in the order of a scan. */
type Place = [position: number, flow: string, index: number];
type Found = JobRow & { position: number; flow: string };

const START: Place = [Number.MAX_SAFE_INTEGER, '', 0];

export async function scanJobs(
  query: Query,
  filter: JobFilter,
  cursor: string | null,
  limit: number,
): Promise<JobScan> {
  const after = cursor === null ? null : (JSON.parse(cursor) as Place);
  const matching = allOf(
    ["class <> ''"],
    filter.states && oneOf('state', filter.states),
    filter.class !== undefined && ['class = ?', filter.class],
    filter.queue !== undefined && ['queue = ?', filter.queue],
  );
  const { found, reached } =
    filter.flow === undefined
      ? await scanAll(query, matching, after ?? START, limit)
      : { found: await scanFlow(query, filter.flow, filter.name, matching, after?.[2] ?? -1, limit), reached: null };

  const last = found[limit - 1];
  const next = last ? [last.position, last.flow, last.index] : reached;
  return {
    jobs: found.map(({ position: _position, flow, ...job }) => ({ flow, job })),
    cursor: next && JSON.stringify(next),
  };
}

function scanFlow(
  query: Query,
  flow: string,
  name: string | undefined,
  matching: Condition,
  after: number,
  limit: number,
): Promise<Found[]> {
  if (name === undefined)
    return walk(query, allOf([`${JOBS_OF_FLOW} AND idx > ?`, flow, flow, after], matching), limit);
  const named: Condition = [
    `substr(name, 1, 200) = substr(?, 1, 200) AND -position = (SELECT -position FROM {flow_rows} WHERE id = ?)
     AND name = ? AND flow || '' = ? AND idx + 0 > ?`,
    name,
    flow,
    name,
    flow,
    after,
  ];
  return sift(query, allOf(named, matching), limit);
}

/** `reached` is where to go on from if the page is not full, or null if nothing is left. */
async function scanAll(
  query: Query,
  matching: Condition,
  after: Place,
  limit: number,
): Promise<{ found: Found[]; reached: Place | null }> {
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
