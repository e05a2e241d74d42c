import { setTimeout as sleep } from 'node:timers/promises';
import { distance } from 'fastest-levenshtein';
import { openInMemory } from '../backends/sqlite/index.js';
import type { DecisionOptions, Flow } from '../engine/client/flow.js';
import type { CreateOptions } from '../engine/client/options.js';
import type { FlowData, JobData } from '../engine/data.js';
import { isJobClass, storedName } from '../engine/definition/classes.js';
import type { Job, JobClass } from '../engine/definition/job.js';
import type * as T from '../engine/definition/types.js';
import type { WorkflowClass } from '../engine/definition/workflow.js';
import { GushError, ValidationError } from '../engine/errors.js';
import type { Graph } from '../engine/graph.js';
import type { LeaseBody } from '../engine/rules/model.js';
import { noSuchJob } from '../engine/rules/repair/repair.js';
import type { Runtime } from '../engine/runtime/runtime.js';
import { hasEnded } from '../engine/states.js';
import { checkOptions } from '../engine/values/check.js';
import { suggestion } from '../engine/values/suggest.js';
import { type Setup, testGush } from './setup.js';

/** An output, or a function that stands in for `perform` and is given the job. */
export type Stub = ((job: Job) => unknown) | object | string | number | boolean | null;

export type WorkflowSetup<W extends WorkflowClass> = Setup &
  CreateOptions<W> & {
    /** By a job's name or its class's; the name wins. */
    stubs?: Record<string, Stub> | ReadonlyMap<JobClass | string, Stub>;
    /** Decisions by the gate's name. A gate without one times out, or leaves the flow running. */
    gates?: Record<string, ({ approve: true } | { reject: true }) & DecisionOptions>;
  };

export interface WorkflowRun<Output> extends FlowData {
  output: Output | null;
  jobs: JobData[];
  job: (name: string) => JobData;
  /** How many milliseconds of waiting were skipped. */
  skipped: number;
}

/** A job that snoozes for ever would otherwise never let a test end. */
const MOST_SKIPS = 10_000;

/** A workflow's graph, without running or storing anything. */
export function graphOf<W extends WorkflowClass>(
  workflow: W,
  ...options: T.OptionsTuple<CreateOptions<W>>
): Promise<Graph> {
  return testGush({}).graph(workflow, ...options);
}

/**
 * Runs a workflow on the real engine, in memory, skipping the time in which it only waits. It resolves when the flow
 * has ended, or waits for nothing but gates.
 */
export async function runWorkflow<W extends WorkflowClass>(
  workflow: W,
  ...options: T.OptionsTuple<WorkflowSetup<W>>
): Promise<WorkflowRun<T.OutputOf<W>>> {
  const known = ['args', 'globals', 'params', 'id', 'ttl', 'unique', 'stubs', 'gates', 'resources', 'settings'];
  const given = checkOptions(options[0] ?? {}, known, 'runWorkflow()') as WorkflowSetup<WorkflowClass>;
  const { stubs = {}, gates = {}, resources, settings, ...creation } = given;
  const gush = testGush({ resources, settings });
  const { runtime } = gush;
  const time = { skipped: 0 };
  runtime.connection.adopt(await openInMemory(() => Date.now() + time.skipped));
  runtime.isolates = false;
  const entries = stubs instanceof Map ? [...(stubs as Map<JobClass | string, Stub>)] : Object.entries(stubs);
  const byName = new Map(entries.map(([key, stub]) => [isJobClass(key) ? storedName(key) : key, stub as Stub]));
  gush.use((job, next, info) => {
    const key = [job.name, info.class].find((name) => byName.has(name));
    if (key === undefined) return next();
    const stub = byName.get(key);
    return typeof stub === 'function' ? stub(job) : stub;
  });
  try {
    const flow: Flow = await gush.create(workflow as WorkflowClass, creation);
    checkStubs([...byName.keys()], await flow.jobs());
    for (const [name, { data, reason, by, ...verdict }] of Object.entries(gates)) {
      await flow['reject' in verdict ? 'reject' : 'approve'](name, { data, reason, by });
    }
    await flow.start();
    await gush.worker();
    await skipWaiting(runtime, flow, time);
    const jobs = await flow.jobs();
    const job = (name: string): JobData => {
      const found = jobs.find((other) => other.name === name);
      if (found) return found;
      throw noSuchJob(flow, name, jobs);
    };
    return { ...flow.toJSON(), jobs, job, skipped: time.skipped } as WorkflowRun<T.OutputOf<W>>;
  } finally {
    await gush.close();
  }
}

/** A misspelt stub would let the real job run. Jobs that are added later cannot be known, so only near misses are refused. */
function checkStubs(keys: string[], jobs: JobData[]): void {
  const names = [...new Set(jobs.flatMap((job) => [job.name, job.class]))];
  for (const key of keys) {
    const near = names.includes(key)
      ? undefined
      : names.find((name) => distance(key.toLowerCase(), name.toLowerCase()) <= (mayGrow(jobs) ? 0 : 2));
    if (near) throw new ValidationError(`There is no job "${key}" to stub.${suggestion(key, [near])}`);
  }
}

const mayGrow = (jobs: JobData[]): boolean => jobs.some(({ kind }) => kind === 'workflow' || kind === 'map');

async function skipWaiting(runtime: Runtime, flow: Flow, time: { skipped: number }): Promise<void> {
  for (let skips = 0; !hasEnded((await flow.reload()).status); await sleep(0)) {
    const leases = await runtime.connection.store((store) => store.leasesOf([flow.id]));
    const timed = leases.filter((lease) => lease.delivery === null && lease.checkAt !== null);
    const dueAt = timed.reduce(
      (earliest, { body }) => Math.min(earliest, (JSON.parse(body) as LeaseBody).at),
      Infinity,
    );
    const isAtWork = leases.some((lease) => lease.delivery !== null) || dueAt <= runtime.now();
    if (isAtWork || flow.state.meta.heldUntil !== undefined) continue;
    if (dueAt === Infinity) break;
    if (++skips > MOST_SKIPS)
      throw new GushError(`${flow.name} still waits after ${MOST_SKIPS} delays. Does a job snooze for ever?`);
    time.skipped += dueAt - runtime.now();
    const now = Date.now();
    runtime.connection.clock.correct(now + time.skipped, now, now);
    runtime.notices.tell('due');
  }
  await flow.reload();
}
