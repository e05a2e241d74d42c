/** No store indexes jobs by age, so a queue's oldest is sought among the first ready jobs of the oldest live flows. */
import type { FlowRow } from '../backend.js';
import type { QueueData } from '../data.js';
import type { JobRecord } from '../rules/model.js';
import { tallyKey } from '../rules/tally.js';
import type { Runtime } from '../runtime/runtime.js';
import type { AgedQueue } from './report.js';

const FLOWS_LISTED = 200;
const FLOWS_READ = 40;
const JOBS_PER_FLOW = 20;

export async function withAges(runtime: Runtime, queues: QueueData[]): Promise<AgedQueue[]> {
  const busy = queues.filter(({ depth }) => depth > 0);
  const flows = busy.length > 0 ? await liveFlows(runtime, busy) : [];
  const share = Math.max(1, Math.min(10, Math.floor(FLOWS_READ / busy.length)));
  return Promise.all(
    queues.map(async (queue) => {
      const holders = flows.filter((flow) => hasReady(flow, queue)).slice(0, share);
      const times = (await Promise.all(holders.map(({ id }) => readyTimes(runtime, id, queue.name)))).flat();
      const oldestAt = times.length > 0 ? new Date(Math.min(...times)).toISOString() : null;
      return { ...queue, oldestAt, isOldestExact: times.length >= queue.depth };
    }),
  );
}

function hasReady({ tally }: FlowRow, { name }: QueueData): boolean {
  return (tally[tallyKey('enqueued', name)] ?? 0) > 0;
}

/** The oldest, and the newest too if the oldest all wait for something else, such as a gate. */
async function liveFlows(runtime: Runtime, busy: QueueData[]): Promise<FlowRow[]> {
  const list = (status: 'running' | 'compensating', order: 'asc' | 'desc'): Promise<FlowRow[]> =>
    runtime.connection.store((store) =>
      store.listFlows({ statuses: [status] }, { offset: 0, limit: FLOWS_LISTED, order }),
    );
  const oldest = (await Promise.all([list('running', 'asc'), list('compensating', 'asc')])).flat();
  const isEnough = oldest.length < FLOWS_LISTED || busy.every((queue) => oldest.some((flow) => hasReady(flow, queue)));
  const flows = isEnough ? oldest : [...oldest, ...(await list('running', 'desc'))];
  return [...new Map(flows.map((flow) => [flow.id, flow])).values()].sort((a, b) => a.position - b.position);
}

async function readyTimes(runtime: Runtime, flow: string, queue: string): Promise<number[]> {
  const { jobs } = await runtime.connection.store((store) =>
    store.scanJobs({ flow, queue, states: ['enqueued'] }, null, JOBS_PER_FLOW),
  );
  return jobs.flatMap(({ job }) => {
    const { enqueuedAt, dueAt = 0, history } = JSON.parse(job.record || '{}') as JobRecord;
    return enqueuedAt === undefined ? [] : Math.max(enqueuedAt, dueAt, history?.at(-1)?.finishedAt ?? 0);
  });
}
