/** What the client reports about flows, jobs, queues and workers. All of it is JSON; times are ISO 8601. */
import type { FlowStatus, JobState } from './states.js';

export interface StoredError {
  name: string;
  message: string;
  stack?: string;
  code?: string | number;
  cause?: StoredError;
}

/** States that no job has are left out. */
export type Counts = { total: number } & Partial<Record<JobState, number>>;

export interface FlowData {
  id: string;
  name: string;
  status: FlowStatus;
  args: unknown[];
  globals: Record<string, unknown>;
  output: unknown;
  /** Its last jobs' outputs exceed `maxPayload` together, so `output` is null and each is with its job. */
  outputOmitted?: true;
  /** Why it did not finish, with the name of the job that failed. */
  error: (StoredError & { job?: string }) | null;
  createdAt: string;
  startedAt: string | null;
  finishedAt: string | null;
  expiresAt: string | null;
  counts: Counts;
}

export type JobKind = 'job' | 'task' | 'map' | 'workflow' | 'gate' | 'external' | 'undo';
export type When = 'succeeded' | 'noneFailed' | 'any' | 'failed' | 'always';

export interface AttemptData {
  attempt: number;
  outcome: JobState | 'lost' | 'interrupted';
  startedAt: string | null;
  finishedAt: string | null;
  /** `host:pid` */
  worker: string | null;
  error: StoredError | null;
}

/** Who decided a gate or resolved a job, and when. */
export interface DecisionData {
  verdict: 'approved' | 'rejected' | 'timedOut' | 'resolved';
  by: string;
  at: string;
  reason: string | null;
}

export interface JobData {
  flowId: string;
  name: string;
  class: string;
  kind: JobKind;
  state: JobState;
  /** Names, in the order declared. Jobs with the same many parents share one array. */
  parents: string[];
  /** Only from the HTTP API: `parents` is cut short, and params that come from them are null. */
  hasMoreParents?: true;
  /** The map, sub-workflow or expanded job that it is part of. */
  within: string | null;
  when: When;
  optional: boolean;
  queue: string;
  priority: number;
  /** As declared, merged over the flow's globals. */
  params: Record<string, unknown>;
  /** Only for a sub-workflow or task. */
  args?: unknown[];
  /** Only for an item of a map. */
  item?: unknown;
  output: unknown;
  error: StoredError | null;
  attempts: number;
  history: AttemptData[];
  worker: string | null;
  enqueuedAt: string | null;
  startedAt: string | null;
  finishedAt: string | null;
  /** Why it is unfinished, blocked or skipped, as a phrase: `waits for Fetch`, `blocked by Fetch`. */
  reason: string | null;
  label: string | null;
  progress: number | null;
  properties: Record<string, unknown>;
  decision: DecisionData | null;
}

/** A job as part of a graph: enough to draw it. An unsaved workflow's jobs have no state or times. */
export type GraphNode = Pick<
  JobData,
  'name' | 'class' | 'kind' | 'parents' | 'within' | 'when' | 'optional' | 'queue' | 'label'
> &
  Pick<JobData, 'enqueuedAt' | 'startedAt' | 'finishedAt'> & { state: JobState | null };

/** One job of the path that decided how long a flow took. Durations are in milliseconds. */
export interface CriticalStep {
  name: string;
  queued: number;
  running: number;
}

export interface LogLine {
  job: string;
  /** Counts a job's lines from 1, including those that the cap has dropped. */
  line: number;
  at: string;
  attempt: number;
  text: string;
}

export interface WorkerData {
  id: string;
  host: string;
  pid: number;
  /** Null for every queue. */
  queues: string[] | null;
  /** The one flow of a `gush run`. */
  flowId: string | null;
  concurrency: number;
  classes: string[];
  startedAt: string;
  seenAt: string;
  running: { flowId: string; job: string; class: string; queue: string; startedAt: string }[];
}

export interface QueueData {
  name: string;
  paused: boolean;
  /** Jobs that are ready and wait for a worker. */
  depth: number;
  counts: Counts;
  /** The number of live workers that serve it. */
  workers: number;
}

export interface ScheduleData {
  name: string;
  workflow: string;
  cron: string;
  timezone: string;
  overlap: 'skip' | 'queue' | 'allow' | 'replace';
  paused: boolean;
  nextAt: string | null;
  /** `error` is the name of what kept its flow from being made; the worker's log has the rest. */
  last: { at: string; outcome: 'started' | 'skipped' | 'failed'; flowId: string | null; error: string | null } | null;
  /** Times that wait for the last flow to end. */
  queued: number;
}

export interface Stats {
  flows: { total: number } & Record<FlowStatus, number>;
  jobs: Counts;
  queues: QueueData[];
  workers: number;
}
