/** What a write leaves behind so that `scanJobs` can pass over most flows and most of a large one. */
import type { JobRow, Write } from '../../engine/backend.js';
import { JOB_STATES, type JobState } from '../../engine/states.js';

/**
 * Beyond its first page a flow notes each page's classes and queues, and keeps two strips: strings with one letter for
 * each job, which stands for its state or its name.
 */
export const PAGE = 1024;

/** States that few flows have, so that an index of those flows is cheap. */
export const RARE_STATES: ReadonlySet<JobState> = new Set(['waiting', 'failed', 'skipped', 'blocked', 'cancelled']);

const STATE_STRIP = 's:';
const NAME_STRIP = 'n:';
/** None means anything in a Lua pattern. Their number is prime, so numbered names spread evenly. */
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ012345678';

function stateLetter(state: JobState): string {
  return LETTERS[JOB_STATES.indexOf(state)]!;
}

function nameLetter(name: string): string {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = (hash * 10 + name.charCodeAt(at)) % LETTERS.length;
  return LETTERS[hash]!;
}

export function kindsOf(job: { class?: string; queue?: string }): string[] {
  const kinds = [job.class === undefined ? '' : `c${job.class}`, job.queue === undefined ? '' : `q${job.queue}`];
  return kinds.includes('') ? kinds.filter(Boolean) : kinds;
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

/** The rare states that a write gives to jobs. */
export function rareStates({ insert = [], update = [] }: Write): JobState[] | undefined {
  if (!insert.some(isRare) && !update.some(isRare)) return undefined;
  return [...new Set([...insert, ...update].filter(isRare).map(({ state }) => state))];
}

const isRare = ({ state }: { state: JobState }): boolean => RARE_STATES.has(state);

/** The classes and queues of some jobs. */
export function kindsAmong(jobs: JobRow[]): string[] {
  const kinds = new Set<string>();
  eachNewKind(jobs, (job) => kindsOf(job).forEach((kind) => kinds.add(kind)));
  return [...kinds];
}

/** Fields of the flow's hash that say which pages hold a class or queue. */
export function pageMarks(insert: JobRow[]): Set<string> {
  const marks = new Set<string>();
  eachNewKind(insert, (job, page) => {
    if (page > 0) for (const kind of kindsOf(job)) marks.add(`m${page}${kind}`);
  });
  return marks;
}

const isPastFirstPage = ({ index }: { index: number }): boolean => index >= PAGE;

/** The key, offset and letters of each run of neighbouring jobs, for a flow's strips. */
export function letterRuns({ insert, update }: Write): string[] | undefined {
  if (!insert?.some(isPastFirstPage) && !update?.some(isPastFirstPage)) return undefined;
  const inserted = insert?.filter(isPastFirstPage) ?? [];
  const changed = [...inserted, ...(update?.filter(isPastFirstPage) ?? [])];
  return [
    ...runsOf(STATE_STRIP, changed, ({ state }) => stateLetter(state)),
    ...runsOf(NAME_STRIP, inserted, ({ name }) => nameLetter(name)),
  ];
}

function runsOf<T extends { index: number }>(strip: string, jobs: T[], letterOf: (job: T) => string): string[] {
  const runs: string[] = [];
  let next = -1;
  for (const job of jobs.sort((a, b) => a.index - b.index)) {
    if (job.index !== next) runs.push(strip, `${job.index}`, '');
    runs[runs.length - 1] += letterOf(job);
    next = job.index + 1;
  }
  return runs;
}

/** Which strip a scan should search, and for what. */
export function lettersSought(
  name: string | undefined,
  states: readonly JobState[],
): { strip: string; letters: string } {
  if (name !== undefined) return { strip: NAME_STRIP, letters: nameLetter(name) };
  return { strip: STATE_STRIP, letters: states.map(stateLetter).join('') };
}
