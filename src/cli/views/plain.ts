/** Progress for a pipe or a log: a line for each change of a small flow, and the counts of a big one. */
import type { JobData } from '../../engine/data.js';
import type { ProgressView } from '../follow.js';
import { tell } from '../output.js';
import { clean, elapsed } from '../text.js';
import { jobError } from './flow.js';
import { noteOf } from './job-rows.js';
import type { Snapshot } from './snapshot.js';
import { breakdown, fractionOf, tint } from './states.js';

const MOST_JOBS_TOLD = 30;
const COUNTS_EVERY = 2000;

/** A wait for other jobs or for a slot is not worth a line: it ends by itself. */
const isRoutine = ({ state, reason }: JobData): boolean =>
  state === 'pending' || /^waits for (a free slot|the jobs inside)/.test(reason ?? '');

export function plainView(): ProgressView {
  const told = new Map<string, string>();
  let countsAt = -Infinity;
  const isNews = (subject: string, news: string): boolean => told.get(subject) !== news && !!told.set(subject, news);

  function tellJobs(jobs: JobData[], prefix: string): void {
    for (const job of jobs) {
      const news = `${job.state} ${job.attempts} ${job.reason?.replace(/[\d.]+[a-z]+/g, '')}`;
      if (isRoutine(job) || !isNews(job.name, news)) continue;
      const [state, time, note] = [tint(job.state), elapsed(job), noteOf(job)];
      const parts = [
        prefix,
        clean(job.name),
        state,
        job.finishedAt && time && `in ${time}`,
        note && `(${note})`,
        jobError(job),
      ];
      tell(parts.filter(Boolean).join(' '));
    }
  }

  function show({ flow: { counts, status }, jobs }: Snapshot): void {
    const prefix = `[${fractionOf(counts)}]`;
    if (counts.total <= MOST_JOBS_TOLD) return tellJobs(jobs, prefix);
    if (status === 'running' && performance.now() - countsAt < COUNTS_EVERY) return;
    const reason = counts.running ? null : jobs.find((job) => job.reason && !job.finishedAt && !isRoutine(job))?.reason;
    if (!isNews('', breakdown(counts))) return;
    countsAt = performance.now();
    tell(`${prefix} ${breakdown(counts)}${reason ? `; ${clean(reason)}` : ''}`);
  }

  return { pace: 250, show, close() {} };
}
