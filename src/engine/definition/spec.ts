/** The stored form of a graph: what building a workflow yields, and the rules read. Durations are milliseconds. */
import type { ForeignAddress } from '../backend.js';
import type { JobKind, When } from '../data.js';
import type { Step } from '../values/pick.js';
import type { Ranges } from '../values/ranges.js';

/** Scopes that are not a job: the flow itself, and its undoing. Any other scope is the index of a container. */
export const FLOW = -1;
export const UNDOING = -2;

export const DEEPEST_NESTING = 32;

export interface BackoffSpec {
  type: 'fixed' | 'exponential';
  delay: number;
  max: number;
  jitter: number;
}

export interface LimitSpec {
  key: string;
  concurrency?: number;
  rate?: { max: number; per: number };
}

/** The options that stay with a job, as parsed. */
export interface Behaviour {
  queue?: string;
  priority?: number;
  wait?: number;
  waitUntil?: number;
  retries?: number;
  backoff?: BackoffSpec;
  timeout?: number;
  startWithin?: number;
  isolate?: boolean;
  limit?: LimitSpec[];
  when?: When;
  optional?: boolean;
  compensate?: { class: string; evenIfFailed: boolean; behaviour: Behaviour };
  /** For a map or sub-workflow, the options that the jobs inside it start from. */
  handsDown?: Behaviour;
}

/** The output of one job, or of several as an object by name; then a field of it, and of that. */
export interface Source {
  jobs: Ranges;
  pick?: Step[];
}

export interface MapSpec {
  of: 'job' | 'workflow';
  /** Encoded, if the items were given as an array. */
  items?: string;
  behaviour: Behaviour;
  concurrency?: number;
  tolerate?: { count: number } | { share: number };
  key?: string;
}

export interface JobSpec extends Behaviour {
  /** Left out for a plain job. A join is a hidden node that stands for its parents. */
  kind?: Exclude<JobKind, 'job'> | 'join';
  parents?: Ranges;
  children?: Ranges;
  /** Its scope, if not the flow. */
  within?: number;
  /** Outputs to put into its input before it runs. */
  pipes?: (Source & { path: (string | number)[] })[];
  /** Its place among a map's items. */
  item?: number;
  /** Its failure does not fail the flow: it is optional or tolerated, or inside something that is. */
  shielded?: true;
  /** The scope that its failure halts. */
  failFast?: number;
  /** The encoded reason for which it was marked, at creation, to be skipped. */
  skip?: string;
  map?: MapSpec;
  gate?: { onTimeout?: 'approve' | 'fail'; onReject?: 'skip' | 'fail' };
  task?: { workflow: string; method: string };
  external?: { address: ForeignAddress; name: string };
  /** The index of the job that it undoes. */
  undoes?: number;
}

/** What a job's `input` holds, once decoded. */
export interface JobInput {
  params?: Record<string, unknown>;
  args?: unknown[];
  item?: unknown;
  over?: unknown;
}

/** An optional argument that is undefined is the same as one left out, and JSON has no undefined. */
export function withoutOmitted(args: unknown[]): unknown[] {
  return args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
}

export interface FlowInput {
  args: unknown[];
  globals: Record<string, unknown>;
}

export interface NewJob {
  name: string;
  class: string;
  queue: string;
  spec: JobSpec;
  input: string;
  label?: string;
}

/** A graph whose indexes count from 0, wherever it will be placed in a flow. */
export interface Blueprint {
  jobs: NewJob[];
  /** Where its output comes from, if not from the jobs that it ends in. */
  result?: Source;
  failFast?: boolean;
  timeout?: number;
  /** For the items of a map: their shared params, encoded. */
  params?: string;
}
