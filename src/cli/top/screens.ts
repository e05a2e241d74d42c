/** What each screen of `gush top` reads and shows. */
import { withAges } from '../../engine/activity/oldest.js';
import type { Flow, FlowStatus, Gush, JobData, Stats } from '../../index.js';
import { paint } from '../output.js';
import { clean, elapsed, fromNow, number, plural, shortId, someOf } from '../text.js';
import { errorLine, jobError, overview } from '../views/flow.js';
import { jobRow } from '../views/job-rows.js';
import { jobView } from '../views/job.js';
import { snapshotOf } from '../views/snapshot.js';
import { fractionOf, markOf, progressBar, tint } from '../views/states.js';

export type Screen =
  | { is: 'flows'; status?: FlowStatus }
  | { is: 'queues' | 'workers' }
  | { is: 'flow'; id: string }
  | { is: 'job'; id: string; name: string };

/** Done when its key is pressed; it answers what to tell the user. */
export interface Deed {
  key: string;
  label: string;
  run(): Promise<string>;
}

export interface Row {
  /** Keeps the cursor on the row while others come and go. */
  key: string;
  cells: string[];
  opens?: Screen;
  deed?: Deed;
}

export interface Content {
  /** Shown above the rows, or scrolled if there are none. */
  lines: string[];
  header?: string[];
  right?: number[];
  rows: Row[];
  deed?: Deed;
}

const MOST_FLOWS = 100;
const BUDGET = { whole: 300, first: 50, samples: { failed: 50, running: 50, waiting: 20 } };

function retryOf(flow: Flow): Deed {
  const run = async (): Promise<string> => `Retrying ${clean((await flow.retry()).name)} ${shortId(flow.id)}.`;
  return { key: 'r', label: 'retry', run };
}

export function totalsLine({ flows, jobs, workers }: Stats): string {
  const count = (state: 'running' | 'failed' | 'enqueued' | 'waiting', amount = 0): string =>
    amount > 0 ? tint(state, `${number(amount)} ${state}`) : paint.dim(`0 ${state}`);
  const ofJobs = (['running', 'enqueued', 'failed'] as const).map((state) => count(state, jobs[state]));
  const ofFlows = [count('running', flows.running), count('failed', flows.failed)];
  return `Flows ${ofFlows.join(', ')}  Jobs ${ofJobs.join(', ')}  ${plural(workers, 'worker')}`;
}

async function flowsContent(gush: Gush, status: FlowStatus | undefined): Promise<Content> {
  const rows = (await gush.list({ status, limit: MOST_FLOWS })).map((flow): Row => ({
    key: flow.id,
    opens: { is: 'flow', id: flow.id },
    deed: retryOf(flow),
    cells: [
      clean(shortId(flow.id), 16),
      clean(flow.name, 24),
      `${markOf(flow.status)} ${tint(flow.status)}`,
      progressBar(flow.counts, 10),
      fractionOf(flow.counts),
      fromNow(flow.createdAt),
      flow.error ? paint.red(errorLine(flow.error, 200)) : '',
    ],
  }));
  const lines = rows.length > 0 ? [] : [`There are no ${status ? `${status} ` : ''}flows.`];
  return { lines, header: ['ID', 'WORKFLOW', 'STATUS', 'PROGRESS', 'JOBS', 'CREATED', 'ERROR'], right: [4, 5], rows };
}

async function queuesContent(gush: Gush): Promise<Content> {
  const rows = (await withAges(gush.runtime, await gush.queues())).map(
    ({ name, paused, depth, counts, workers, oldestAt, isOldestExact }): Row => ({
      key: name,
      deed: {
        key: 'p',
        label: paused ? 'resume' : 'pause',
        async run() {
          await gush.queue(name)[paused ? 'resume' : 'pause']();
          return `${paused ? 'Resumed' : 'Paused'} ${clean(name)}.`;
        },
      },
      cells: [
        clean(name, 30),
        ...[depth, counts.running, counts.waiting, counts.failed, workers].map((count = 0) => number(count)),
        oldestAt ? `${isOldestExact ? '' : '≥ '}${elapsed({ startedAt: oldestAt, finishedAt: null })}` : '',
        paused ? paint.yellow('paused') : '',
      ],
    }),
  );
  const header = ['QUEUE', 'DEPTH', 'RUNNING', 'WAITING', 'FAILED', 'WORKERS', 'OLDEST', ''];
  return { lines: [], header, right: [1, 2, 3, 4, 5, 6], rows };
}

async function workersContent(gush: Gush): Promise<Content> {
  const rows = (await gush.workers()).flatMap(({ id, host, pid, queues, running, concurrency }): Row[] => [
    {
      key: id,
      cells: [
        paint.bold(clean(`${host}:${pid}`, 40)),
        `${running.length}/${concurrency} busy`,
        queues ? someOf(queues) : 'every queue',
      ],
    },
    ...running.map(({ flowId, job, queue, startedAt }): Row => ({
      key: `${flowId} ${job}`,
      opens: { is: 'job', id: flowId, name: job },
      cells: [`  ${markOf('running')} ${clean(job, 36)}`, elapsed({ startedAt, finishedAt: null }), clean(queue)],
    })),
  ]);
  return { lines: rows.length > 0 ? [] : ['No worker is running. Start one with "gush worker".'], rows };
}

async function flowContent(flow: Flow): Promise<Content> {
  const { jobs, isWhole } = await snapshotOf(flow, BUDGET);
  // A container fails because of a job inside it, which is the one to read.
  const containers = new Set(jobs.map(({ within }) => within));
  const rank = (job: JobData): number => Number(job.state !== 'failed' || containers.has(job.name));
  const rows = jobs
    .toSorted((a, b) => rank(a) - rank(b))
    .map((job): Row => {
      const [name, state, time, note] = jobRow(job, 0, 36).cells as [string, string, string, string];
      return {
        key: job.name,
        opens: { is: 'job', id: flow.id, name: job.name },
        cells: [name, state, time, jobError(job) || note],
      };
    });
  const sample = isWhole
    ? []
    : [paint.dim(`A sample of ${number(jobs.length)} of ${plural(flow.counts.total, 'job')}.`)];
  return { lines: [...overview(flow), ...sample, ''], right: [2], rows, deed: retryOf(flow) };
}

export async function contentOf(gush: Gush, screen: Screen): Promise<Content> {
  if (screen.is === 'flows') return flowsContent(gush, screen.status);
  if (!('id' in screen)) return (screen.is === 'queues' ? queuesContent : workersContent)(gush);
  const flow = await gush.find(screen.id);
  if (screen.is === 'flow') return flowContent(flow);
  const [job, log] = await Promise.all([flow.job(screen.name), flow.logs({ job: screen.name })]);
  return { lines: jobView(job, log), rows: [], deed: retryOf(flow) };
}
