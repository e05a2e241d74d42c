/** A bounded look at the flows that should be moving, however large the store is. */
import type { JobFilter, JobScan, LeaseRow } from '../engine/backend.js';
import { readPaused } from '../engine/runtime/paused.js';
import type { WorkerData } from '../engine/data.js';
import { type FlowState, type Node, toFlowState } from '../engine/rules/model.js';
import { toNode } from '../engine/rules/rows.js';
import { readWorkers } from '../engine/runtime/presence.js';
import type { Runtime } from '../engine/runtime/runtime.js';
import type { FlowStatus } from '../engine/states.js';

/** The oldest are those that may be stuck, and the newest those that may need what no worker has yet. */
const FLOWS_AT_EACH_END = 100;
const JOBS_PER_FLOW = 200;
const SCANS_PER_FLOW = 5;

export interface SampledFlow {
  flow: FlowState;
  leases: LeaseRow[];
  /** Some of its jobs that are enqueued or waiting, and some that are pending. */
  jobs: Node[];
}

export interface Sample {
  flows: SampledFlow[];
  /** How many such flows there are in all. */
  total: number;
  workers: WorkerData[];
  paused: Set<string>;
}

async function someJobs(runtime: Runtime, filter: JobFilter): Promise<Node[]> {
  const jobs: Node[] = [];
  let cursor: string | null = null;
  for (let scans = 0; scans < SCANS_PER_FLOW && jobs.length < JOBS_PER_FLOW; scans++) {
    const scan: JobScan = await runtime.connection.store((store) => store.scanJobs(filter, cursor, JOBS_PER_FLOW));
    jobs.push(...scan.jobs.map(({ job }) => toNode(job)));
    cursor = scan.cursor;
    if (cursor === null) break;
  }
  return jobs;
}

export async function takeSample(runtime: Runtime): Promise<Sample> {
  const { connection } = runtime;
  const filter = { statuses: ['running', 'compensating'] as FlowStatus[] };
  const ends = await Promise.all(
    (['asc', 'desc'] as const).map((order) =>
      connection.store((store) => store.listFlows(filter, { offset: 0, limit: FLOWS_AT_EACH_END, order })),
    ),
  );
  const flows: SampledFlow[] = [];
  for (const row of new Map(ends.flat().map((found) => [found.id, found])).values()) {
    const [leases, ready, pending] = await Promise.all([
      connection.store((store) => store.leasesOf([row.id])),
      someJobs(runtime, { flow: row.id, states: ['enqueued', 'waiting'] }),
      someJobs(runtime, { flow: row.id, states: ['pending'] }),
    ]);
    // A flow that ended, or that an operator changed, while it was read gives no true picture.
    const isSteady = (await connection.readFlow(row.id))?.epoch === row.epoch;
    if (isSteady) flows.push({ flow: toFlowState(row), leases, jobs: [...ready, ...pending] });
  }
  return {
    flows,
    total: await connection.store((store) => store.countFlows(filter)),
    workers: await readWorkers(runtime),
    paused: await readPaused(runtime),
  };
}
