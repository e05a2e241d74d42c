/** The indexes that can narrow a search for jobs. */
import type { JobFilter } from '../../engine/backend.js';
import { FLOW_STATUSES, isSettled, type JobState } from '../../engine/states.js';
import { allOf, type Condition, oneOf, type Query } from './dialect.js';

/** The states for which `rare_state` is null; the migrations name them too. */
const COMMON_STATES: JobState[] = ['pending', 'enqueued', 'running', 'succeeded'];

/** Hops from each queue's entries in `jobs_by_kind` to the next one's, which neither planner does by itself. */
const QUEUES = `WITH RECURSIVE queues(name) AS (
  SELECT min(queue) FROM {job_rows} UNION ALL
  SELECT (SELECT min(queue) FROM {job_rows} WHERE queue > queues.name) FROM queues WHERE name IS NOT NULL)
  SELECT name AS value FROM queues WHERE name IS NOT NULL`;

/** A finished flow has no unsettled job. */
const UNFINISHED = oneOf(
  'status',
  FLOW_STATUSES.filter((status) => status !== 'finished'),
);
const MOST_UNFINISHED = 2000;

/** A condition on an index that every match meets, and that fewer than `most` jobs do. */
export async function fewCandidates(query: Query, filter: JobFilter, most: number): Promise<Condition | undefined> {
  for await (const condition of narrowings(query, filter)) {
    const [where, ...params] = condition;
    const beyond = await query(`SELECT 1 FROM {job_rows} WHERE ${where} LIMIT 1 OFFSET ${most}`, params);
    if (beyond.length === 0) return condition;
  }
  return undefined;
}

/** Lists are read first and then passed in, since a planner that cannot see them reads the whole table. */
async function* narrowings(query: Query, filter: JobFilter): AsyncGenerator<Condition> {
  const { flow, states, class: className, queue } = filter;
  const listOf = async ([sql, ...params]: Condition): Promise<(string | number)[]> =>
    (await query<{ value: string | number }>(sql, params)).map(({ value }) => value);

  if (states?.every((state) => !COMMON_STATES.includes(state))) {
    yield allOf(
      oneOf('rare_state', states),
      flow !== undefined && ['position = (SELECT position FROM {flow_rows} WHERE id = ?)', flow],
    );
  }
  if (flow !== undefined) return;
  if (className !== undefined || queue !== undefined) {
    yield allOf(
      ['queue {inList}', queue === undefined ? await listOf([QUEUES]) : [queue]],
      className !== undefined && ['substr(class, 1, 200) = substr(?, 1, 200)', className],
    );
  }
  if (states?.every((state) => !isSettled(state))) {
    const [where, ...params] = UNFINISHED;
    const positions = await listOf([
      `SELECT position AS value FROM {flow_rows} WHERE ${where} LIMIT ${MOST_UNFINISHED}`,
      ...params,
    ]);
    if (positions.length < MOST_UNFINISHED) yield ['position {inList}', positions];
  }
}
