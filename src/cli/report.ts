/** Prints a flow, as `show` does and as every command that waits for one does at its end. */
import type { Flow } from '../engine/client/flow.js';
import { pagesOfJobs } from '../engine/client/pages.js';
import type { JobData } from '../engine/data.js';
import type { JobState } from '../engine/states.js';
import { suggestNext, worthAHint } from './hints.js';
import { print, printAndWait, printJson, printJsonArray, readerLeft, tell, toJson } from './output.js';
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

/** A big flow comes a page at a time, and so in the order in which its jobs were added. */
async function* pagesOf({ gush }: Session, flow: Flow, chosen: JobState[] = []): AsyncGenerator<JobData[]> {
  const state = chosen.length > 0 ? chosen : undefined;
  if (flow.counts.total <= BUDGET.whole) yield await flow.jobs(state && { state });
  else yield* pagesOfJobs(gush.runtime, flow, state);
}

async function* flattened<Item>(pages: AsyncIterable<Item[]>): AsyncGenerator<Item> {
  for await (const page of pages) yield* page;
}

/** Prints the heading and then each page as it comes. Answers the jobs that a hint may be about. */
async function printListed(heading: string[], pages: AsyncIterable<JobData[]>): Promise<JobData[]> {
  let notable: JobData[] = [];
  let above = heading;
  for await (const page of pages) {
    const lines = sections(above, listed(page));
    if (lines.length > 0) await printAndWait(lines);
    if (readerLeft.aborted) break;
    above = [];
    notable = worthAHint([...notable, ...page]);
  }
  if (above.length > 0) print(above);
  return notable;
}

export async function reportFlow(session: Session, flow: Flow, parts: Parts = {}): Promise<void> {
  const { skipOverview, skipJobs, states } = parts;
  const pages = pagesOf(session, flow, states);
  if (session.flags.json) {
    if (parts.resumeWith) suggestNext(session, flow, [], parts.resumeWith);
    if (skipJobs) return printJson(flow);
    return printJsonArray(flattened(pages), `${toJson(flow, 2).slice(0, -2)},\n  "jobs": `, '}');
  }
  const snapshot = skipJobs || states ? undefined : await snapshotOf(flow, BUDGET);
  const lines = sections(skipOverview ? [] : overview(flow), snapshot ? jobsView(snapshot) : []);
  const jobs = states ? await printListed(lines, pages) : (snapshot?.jobs ?? []);
  if (!states && lines.length > 0) (parts.toStderr ? tell : print)(lines);
  if (process.stdout.isTTY && process.stderr.isTTY && flow.status !== 'finished') tell('');
  if (snapshot?.isWhole === false) session.suggest('List every job', 'show', flow, '--jobs', 'all');
  suggestNext(session, flow, jobs, parts.resumeWith);
}

export async function reportFlows({ flags }: Session, flows: Flow[]): Promise<void> {
  if (flags.json) await printJsonArray(flows);
  else if (flows.length > 0) print(flowTable(flows));
}
