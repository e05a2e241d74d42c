/** What the engine keeps in a store's opaque fields. Times are milliseconds on the store's clock. */
import type { FlowHead, FlowRow, ForeignAddress, JobRow, Ticket } from '../backend.js';
import type { AttemptData, DecisionData } from '../data.js';
import type { JobSpec, Source } from '../definition/spec.js';
import type { EventOutline } from '../events.js';
import { listOf, type Ranges, span } from '../values/ranges.js';

/** The jobs of one scope: the flow's own, a container's, or the undos. */
export interface Scope {
  first: number;
  size: number;
  /** Jobs without children. A job settles only after its parents, so the scope is over when these are. */
  sinks: Ranges;
  sinkCount: number;
  result?: Source;
  /** The items that a map's concurrency holds back; each that settles beyond the first `settled` lets one go. */
  line?: { jobs: Ranges; settled: number };
  /** The encoded params of a map's items. */
  params?: string;
  timeout?: number;
  /** Why its jobs were cancelled: its own timeout, an operator, or a failure in or around it. */
  halted?: 'timeout' | 'cancel' | 'failure';
}

export const membersOf = (scope: Scope): number[] => listOf(span(scope.first, scope.size));

export interface Decision {
  verdict: DecisionData['verdict'];
  by: string;
  at: number;
  /** Encoded `{ data, reason }`. */
  detail?: string;
}

export interface PastAttempt {
  attempt: number;
  outcome: AttemptData['outcome'];
  startedAt: number;
  finishedAt: number;
  worker?: string;
  error?: string;
}

export interface JobRecord {
  label?: string;
  enqueuedAt?: number;
  /** It may not start before this. */
  dueAt?: number;
  /** When its `startWithin`, or its timeout as a gate or sub-graph, runs out. */
  deadline?: number;
  attempts?: number;
  startedAt?: number;
  finishedAt?: number;
  worker?: string;
  error?: string;
  /** The job inside it that its error came from. */
  origin?: string;
  /** Encoded; what it gave to `skip`. */
  reason?: string;
  /** What it waits for, if not a delay. */
  waits?: 'retry' | 'snooze' | 'limit' | 'reader';
  history?: PastAttempt[];
  /** Failed attempts and lost workers since it was last reset. */
  failures?: number;
  losses?: number;
  progress?: number;
  /** JSON, nested as text so that SQL can read the record whatever characters it holds. */
  properties?: string;
  logged?: number;
  /** Part of its idempotency key. */
  generation?: number;
  scope?: Scope;
  /** The foreign job of an external step's attempt and, once that is added, the lease in which the step sleeps. */
  external?: { id: string; since: number; lease?: string };
  decision?: Decision;
  /** The first failure that counts, among itself and the jobs upstream in its scope. */
  cause?: number;
  /** The failed job that blocks it, if that is not its `cause`: a handler may have run in between. */
  blocker?: number;
  /** For a join, what it saw among its parents. */
  seen?: number;
  /** Its failure has yet to halt other jobs. */
  halts?: true;
  /** It will not start again. With `abort`, its running attempt is told to stop. */
  doomed?: true | 'abort';
  /** Set by `start ID JOB…`: it runs whatever its parents did, or was skipped and holds no child back. */
  chosen?: boolean;
}

export interface Node extends Omit<JobRow, 'spec' | 'record'> {
  spec: JobSpec;
  record: JobRecord;
  parentCount: number;
}

export interface FlowMeta {
  /** Tells this flow from an earlier one with the same id. */
  uid: string;
  scope: Scope;
  undoing?: Scope;
  /** Indexes from here on are handed out by the `ADDED` counter. */
  next: number;
  ttl?: number;
  unique?: string;
  /** Some job has an undo. */
  saga?: true;
  deadline?: number;
  generation?: number;
  /** Decisions for gates that are not in the graph yet, by name. */
  decisions?: Record<string, Decision>;
  /** An operator is rewriting the flow; workers write nothing until it is done, or this time has come. */
  heldUntil?: number;
  /** The worker of a `gush run`. */
  owner?: string;
  /** The output is past `maxPayload`, so `result()` gathers it from the jobs. */
  outputOmitted?: true;
  /** What creation middleware attached for the jobs, such as a trace context. */
  headers?: Record<string, string>;
}

export interface FlowState extends Omit<FlowRow, 'meta'> {
  meta: FlowMeta;
}

/** Follow-up work, kept in the lease whose write caused it so that a crash strands nothing. */
export type Task =
  | [kind: 'begin', jobs: Ranges]
  | [kind: 'judge', job: number]
  | [kind: 'release', job: number, childrenDone: number]
  | [kind: 'admit', scope: number, settledBefore: number, count: number]
  | [kind: 'finish', scope: number];

/** Settled parents of a join, settled sinks of a scope, or indexes reserved for a sub-graph. */
export interface Count {
  of: 'parents' | 'sinks' | 'added';
  index: number;
  amount: number;
  total: number;
  hasLine?: true;
}

export interface Route {
  queue: string;
  priority: number;
  dueAt?: number;
}

export interface Parcel extends Route {
  jobs: Ranges;
}

export type Chore =
  | { is: 'deadline'; jobs: Ranges }
  | { is: 'cooldown' }
  | { is: 'relay'; to: string; event: EventOutline }
  /** Follows the foreign job of an external step. With `wasAdded`, nothing is still adding it. */
  | { is: 'watch'; job: number; id: string; address: ForeignAddress; wasAdded?: boolean };

export interface LeaseBody {
  uid: string;
  /** When it was opened. */
  at: number;
  /** Its jobs that have yet to start, and those that have. */
  jobs?: Ranges;
  running?: Ranges;
  tasks?: Task[];
  /** What the last write counted; the store keeps the answers beside it. */
  counts?: Count[];
  /** Ready jobs for other routes, gathered while tasks remain. */
  outbox?: Parcel[];
  /** The flow needs a repair: a failure halts it, or its undoing begins. */
  repair?: true;
  /** Limit keys that it holds; the last one it may still be waiting for. */
  tickets?: (Ticket & { per?: number })[];
  /** Its job has killed workers, and runs with no other beside it. */
  alone?: true;
  chore?: Chore;
}

export function toFlowState(row: FlowRow): FlowState {
  return withMeta(row, JSON.parse(row.meta) as FlowMeta);
}

/** Spelt out, so that every flow has one shape and the code that reads them stays on its fast path. */
export function withMeta(flow: Omit<FlowRow, 'meta'>, meta: FlowMeta): FlowState {
  return {
    id: flow.id,
    name: flow.name,
    position: flow.position,
    input: flow.input,
    tally: flow.tally,
    epoch: flow.epoch,
    status: flow.status,
    startedAt: flow.startedAt,
    finishedAt: flow.finishedAt,
    expiresAt: flow.expiresAt,
    uniqueKey: flow.uniqueKey,
    meta,
    output: flow.output,
    error: flow.error,
  };
}

export function toHead(flow: FlowState): FlowHead {
  const { epoch, status, startedAt, finishedAt, expiresAt, uniqueKey, output, error } = flow;
  return { epoch, status, startedAt, finishedAt, expiresAt, uniqueKey, meta: JSON.stringify(flow.meta), output, error };
}

export function isAdvancing(flow: FlowState): boolean {
  return flow.status === 'running' || flow.status === 'compensating';
}

/** Whether the job needs a lease: it is ready or running, and is not a gate or sub-graph that merely waits. */
export function needsLease(node: Node): boolean {
  if (node.state === 'waiting') return node.spec.kind !== 'gate' && !node.record.scope;
  return node.state === 'enqueued' || node.state === 'running';
}
