/** What a write leaves behind so that `scanJobs` can pass over most flows and most of a large one. */
import type { JobChange, JobRow, Write } from '../../engine/backend.js';
import { JOB_STATES, type JobState } from '../../engine/states.js';

/** Beyond its first page a flow keeps a letter for each job's state, and each page's classes and queues. */
export const PAGE = 1024;

/** States that few flows have, so that an index of those flows is cheap. */
export const RARE_STATES: ReadonlySet<JobState> = new Set(['waiting', 'failed', 'skipped', 'blocked', 'cancelled']);

export const STATE_LETTERS = Object.fromEntries(
  JOB_STATES.map((state, index) => [state, String.fromCharCode(97 + index)]),
) as Record<JobState, string>;

export function kindsOf(job: { class?: string; queue?: string }): string[] {
  return [...(job.class === undefined ? [] : [`c${job.class}`]), ...(job.queue === undefined ? [] : [`q${job.queue}`])];
}

/** Calls back for each job that differs from the one before in page, class or queue. */
function eachNewKind(jobs: JobRow[], note: (job: JobRow, page: number) => void): void {
  let previous: JobRow | undefined;
  let previousPage = -1;
  for (const job of jobs) {
    const page = Math.floor(job.index / PAGE);
    if (page !== previousPage || job.class !== previous?.class || job.queue !== previous.queue) note(job, page);
    previous = job;
    previousPage = page;
  }
}

/** The hints that are kept outside the flow. */
export function flowHints({ insert, update }: Write): { rare?: JobState[]; kinds?: string[] } {
  let rare: Set<JobState> | undefined;
  for (const jobs of [insert, update]) {
    for (const { state } of jobs ?? []) if (RARE_STATES.has(state)) (rare ??= new Set()).add(state);
  }
  let kinds: Set<string> | undefined;
  eachNewKind(insert ?? [], (job) => kindsOf(job).forEach((kind) => (kinds ??= new Set()).add(kind)));
  return { rare: rare && [...rare], kinds: kinds && [...kinds] };
}

/** Fields of the flow's hash that say which pages hold a class or queue. */
export function pageMarks(insert: JobRow[]): Set<string> {
  const marks = new Set<string>();
  eachNewKind(insert, (job, page) => {
    if (page > 0) for (const kind of kindsOf(job)) marks.add(`m${page}${kind}`);
  });
  return marks;
}

/** Offsets and letters for the flow's string of states, one pair for each run of neighbouring jobs. */
export function stateRuns({ insert, update }: Write): string[] | undefined {
  const jobs: Pick<JobChange, 'index' | 'state'>[] = [];
  for (const list of [insert, update]) for (const job of list ?? []) if (job.index >= PAGE) jobs.push(job);
  if (jobs.length === 0) return undefined;
  const runs: string[] = [];
  let next = -1;
  for (const { index, state } of jobs.sort((a, b) => a.index - b.index)) {
    if (index !== next) runs.push(`${index}`, '');
    runs[runs.length - 1] += STATE_LETTERS[state];
    next = index + 1;
  }
  return runs;
}
