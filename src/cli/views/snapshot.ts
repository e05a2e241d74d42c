import type { Flow } from '../../engine/client/flow.js';
import type { Counts, JobData } from '../../engine/data.js';
import type { FlowStatus, JobState } from '../../engine/states.js';

/** A flow at one moment, with all its jobs or, if it has too many to read, some of them. */
export interface Snapshot {
  flow: Pick<Flow, 'id' | 'name' | 'startedAt' | 'finishedAt'> & { status: FlowStatus; counts: Counts };
  jobs: JobData[];
  isWhole: boolean;
}

export interface Budget {
  /** A flow of up to this many jobs is read whole. */
  whole: number;
  /** Of a bigger one: how many of its first jobs, and how many in each state. */
  first: number;
  samples: Partial<Record<JobState, number>>;
}

export const isOpenGate = ({ kind, state }: JobData): boolean => kind === 'gate' && state === 'waiting';

export function countsOf(jobs: JobData[]): Counts {
  const counts: Counts = { total: jobs.length };
  for (const { state } of jobs) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

export async function snapshotOf(flow: Flow, budget: Budget): Promise<Snapshot> {
  const { id, name, status, counts, startedAt, finishedAt } = flow;
  const head = { id, name, status, counts, startedAt, finishedAt };
  if (counts.total <= budget.whole) {
    // The limit guards against a map that has unfolded since the counts were read.
    const jobs = await flow.jobs({ limit: budget.whole + 1 });
    if (jobs.length <= budget.whole) return { flow: { ...head, counts: countsOf(jobs) }, jobs, isWhole: true };
    if ((await flow.reload()).counts.total > budget.whole) return snapshotOf(flow, budget);
  }
  const samples = (Object.entries(budget.samples) as [JobState, number][]).filter(([state]) => counts[state]);
  const pages = await Promise.all([
    budget.first > 0 ? flow.jobs({ limit: budget.first }) : [],
    ...samples.map(([state, limit]) => flow.jobs({ state, limit: Math.min(limit, counts[state]!) })),
  ]);
  return { flow: head, jobs: [...new Map(pages.flat().map((job) => [job.name, job])).values()], isWhole: false };
}
