import type { Counts } from './data.js';
import type { FlowStatus, JobState } from './states.js';

export const FLOW_EVENTS = [
  'flow.created',
  'flow.started',
  'flow.stopped',
  'flow.resumed',
  'flow.finished',
  'flow.failed',
  'flow.cancelled',
  'flow.compensated',
] as const;

export const JOB_EVENTS = [
  'job.enqueued',
  'job.started',
  'job.succeeded',
  'job.retrying',
  'job.failed',
  'job.skipped',
  'job.cancelled',
  'gate.opened',
] as const;

export const WORKER_EVENTS = ['worker.started', 'worker.stopped'] as const;

export const EVENTS = [...FLOW_EVENTS, ...JOB_EVENTS, ...WORKER_EVENTS];

export type EventType = (typeof EVENTS)[number];

export interface FlowEvent {
  type: (typeof FLOW_EVENTS)[number];
  at: string;
  flow: {
    id: string;
    name: string;
    status: FlowStatus;
    counts: Counts;
    /** Of all its jobs, from 0 to 100. Done means succeeded or skipped. */
    percent: { done: number; failed: number; cancelled: number };
  };
  /** For a failure: what the job threw, or a copy if it was thrown in another process. */
  error?: Error;
}

export interface JobEvent extends Omit<FlowEvent, 'type'> {
  type: (typeof JOB_EVENTS)[number];
  job: {
    name: string;
    class: string;
    queue: string;
    state: JobState;
    attempt: number;
    label: string | null;
    /** For a sub-graph that failed: the job inside it that its error came from. */
    origin?: string | undefined;
  };
}

export interface WorkerEvent {
  type: (typeof WORKER_EVENTS)[number];
  at: string;
  worker: { id: string; host: string; pid: number };
}

export type GushEvent = FlowEvent | JobEvent | WorkerEvent;

/** An event without counts or error: it holds none of the user's values, so it may be stored as it is. */
export interface EventOutline extends Partial<Pick<JobEvent, 'job'>> {
  type: EventType;
  at: string;
  flow: Pick<FlowEvent['flow'], 'id' | 'name' | 'status'>;
}

/** The event that a listener to this type gets; `'*'` stands for all. */
export type EventOf<Type extends EventType | '*'> = Type extends '*'
  ? GushEvent
  : Type extends 'job.failed' | 'job.retrying'
    ? JobEvent & { error: Error }
    : Type extends JobEvent['type']
      ? JobEvent
      : Type extends FlowEvent['type']
        ? FlowEvent
        : WorkerEvent;
