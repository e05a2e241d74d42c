import type { JobFilter, JobScan } from '../../engine/backend.js';
import { FLOW_STATUSES, hasEnded, isSettled, JOB_STATES, type JobState } from '../../engine/states.js';
import { kindsOf, lettersSought, PAGE, RARE_STATES } from './hints.js';
import type { Keyspace } from './keyspace.js';

/** The sets that between them hold every flow with a job in this state. */
function setsFor(state: JobState): string[] {
  if (RARE_STATES.has(state)) return [`has:${state}`];
  if (isSettled(state)) return FLOW_STATUSES.map((status) => `status:${status}`);
  return [...FLOW_STATUSES.filter((status) => !hasEnded(status)).map((status) => `status:${status}`), 'has:live'];
}

export async function scanJobs(
  keyspace: Keyspace,
  filter: JobFilter,
  cursor: string | null,
  limit: number,
): Promise<JobScan> {
  const states = filter.states ?? JOB_STATES;
  if (states.length === 0) return { jobs: [], cursor: null };
  const query = {
    ...filter,
    states,
    ...lettersSought(filter.name, states),
    onlyLive: !states.some(isSettled),
    sets: states.includes('succeeded') ? setsFor('succeeded') : [...new Set(states.flatMap(setsFor))],
    kinds: kindsOf(filter),
    statuses: FLOW_STATUSES,
    page: PAGE,
    cursor: cursor === null ? undefined : (JSON.parse(cursor) as unknown),
    limit,
  };
  const reply = await keyspace.run('scan-jobs', [JSON.stringify(query)]);
  return { cursor: reply.text() || null, jobs: reply.rest(() => ({ flow: reply.text(), job: reply.job()! })) };
}
