/** Prints a flow, as `show` does and as every command that waits for one does at its end. */
import type { Flow } from '../engine/client/flow.js';
import type { JobData } from '../engine/data.js';
import type { JobState } from '../engine/states.js';
import { suggestNext } from './hints.js';
import { print, printJson, printJsonArray, tell, toJson } from './output.js';
import type { Session } from './session.js';
import { flowTable, jobError, jobsView, overview } from './views/flow.js';
import { jobRow } from './views/job-rows.js';
import { type Budget, snapshotOf } from './views/snapshot.js';
import { sections, table } from './views/table.js';

// Pending and blocked jobs are not sampled: to describe the join of a wide fan is to read the whole fan.
const BUDGET: Budget = {
  whole: 2500,
  first: 100,
  samples: { running: 20, waiting: 50, enqueued: 20, failed: 200 },
};

export interface Parts {
  skipOverview?: boolean | undefined;
  skipJobs?: boolean | undefined;
  /** List the jobs in these states one by one; all jobs if it is empty. */
  states?: JobState[] | undefined;
  /** For a command whose result is something else. */
  toStderr?: boolean;
  resumeWith?: 'run';
}

function listed(jobs: JobData[]): string[] {
  const rows = jobs.map((job) => {
    const [name, state, time, note] = jobRow(job).cells;
    return [name!, state!, time!, [note, jobError(job)].filter(Boolean).join(' ')];
  });
  return table(rows, { right: [2] });
}

export async function reportFlow(session: Session, flow: Flow, parts: Parts = {}): Promise<void> {
  const { skipOverview, skipJobs, states } = parts;
  const chosen = (): Promise<JobData[]> => flow.jobs(states?.length ? { state: states } : {});
  if (session.flags.json) {
    if (parts.resumeWith) suggestNext(session, flow, [], parts.resumeWith);
    if (skipJobs) return printJson(flow);
    return printJsonArray(await chosen(), `${toJson(flow, 2).slice(0, -2)},\n  "jobs": `, '}');
  }
  const snapshot = skipJobs || states ? undefined : await snapshotOf(flow, BUDGET);
  const jobs = snapshot?.jobs ?? (skipJobs ? [] : await chosen());
  const lines = sections(skipOverview ? [] : overview(flow), snapshot ? jobsView(snapshot) : listed(jobs));
  if (lines.length > 0) (parts.toStderr ? tell : print)(lines);
  if (process.stdout.isTTY && process.stderr.isTTY && flow.status !== 'finished') tell('');
  if (snapshot?.isWhole === false) session.suggest('List every job', 'show', flow, '--jobs', 'all');
  suggestNext(session, flow, jobs, parts.resumeWith);
}

export async function reportFlows({ flags }: Session, flows: Flow[]): Promise<void> {
  if (flags.json) await printJsonArray(flows);
  else if (flows.length > 0) print(flowTable(flows));
}
