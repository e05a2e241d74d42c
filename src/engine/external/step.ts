/** One turn of an external step: it adds the foreign job, or takes its result. */
import type { ForeignJob, ForeignQueues } from '../backend.js';
import type { Blueprint, JobInput } from '../definition/spec.js';
import { CancelledError, DefinitionError, ExternalJobError, TimeoutError } from '../errors.js';
import type { Assignment } from '../rules/assignment.js';
import type { Outcome } from '../rules/conclude.js';
import { newLease } from '../rules/draft.js';
import { awaits, externalDeadline, watchOf } from '../rules/external.js';
import { toNode } from '../rules/rows.js';
import { isTransient } from '../runtime/connection.js';
import type { Runtime } from '../runtime/runtime.js';
import { formatDuration } from '../values/duration.js';
import { stringifyExactly } from '../values/json.js';

/** The step has to wait, or its attempt is over and this gives the output or throws. */
export type Turn = Outcome | (() => unknown);

const OUTAGE_DELAY = 1000;

export async function foreignQueues({ connection }: Runtime, job: string): Promise<ForeignQueues> {
  const { foreign } = await connection.open();
  if (foreign) return foreign;
  throw new DefinitionError(
    `${job} is an external step, which needs BullMQ queues, and this backend has none. Use the Redis or PostgreSQL server that its worker uses.`,
  );
}

/** Refuses a sub-graph that this backend could not finish, before any of its jobs runs. */
export async function checkExternals(runtime: Runtime, { jobs }: Blueprint): Promise<void> {
  const external = jobs.find(({ spec }) => spec.external);
  if (external && !runtime.stubsExternals) await foreignQueues(runtime, external.name);
}

export function takeTurn(runtime: Runtime, assignment: Assignment, input: JobInput): Promise<Turn> {
  return follow(runtime, assignment, input).catch((error: unknown): Turn =>
    isTransient(error) ? { is: 'snoozed', delay: OUTAGE_DELAY } : () => Promise.reject(error),
  );
}

async function follow(runtime: Runtime, assignment: Assignment, input: JobInput): Promise<Turn> {
  const { node } = assignment;
  const { name, spec, record } = node;
  const { address, name: jobName } = spec.external!;
  const { id, lease } = record.external!;
  const foreign = await foreignQueues(runtime, name);
  const job = await foreign.read(address, id);
  if (job && job.is !== 'pending') return () => resultOf(job);
  if (record.doomed === 'abort') throw new CancelledError(`${name} was cancelled.`);
  if (runtime.now() >= (externalDeadline(node) ?? Infinity))
    throw new TimeoutError(`${name} ran past its timeout of ${formatDuration(spec.timeout!)}.`);
  const wasAdded = lease !== undefined;
  if (!job && wasAdded) {
    throw new ExternalJobError(
      `The job of ${name} was removed from the queue ${address.queue} before its result was read. Look for what cleans that queue.`,
    );
  }
  if (!job) {
    const { data = {} } = input.params ?? {};
    await foreign
      .add(address, id, jobName, stringifyExactly(data, `The data of ${name}`, Infinity))
      .finally(() => watchIfUnwanted(runtime, assignment));
  }
  return { is: 'delegated' };
}

/** A worker that was frozen or cut off may add its job after the step has ended elsewhere, and its watch with it. */
async function watchIfUnwanted(runtime: Runtime, { flow, node }: Assignment): Promise<void> {
  const chore = watchOf(node);
  const [row] = await runtime.connection.store((store) => store.readJobs(flow.id, [node.index], { outputs: false }));
  if (awaits(row && toNode(row), chore)) return;
  const at = runtime.now();
  await runtime.send({ flow: flow.id, epoch: null, open: [newLease(null, { uid: flow.uid, at, chore }, at)] });
}

function resultOf(job: Exclude<ForeignJob, { is: 'pending' }>): unknown {
  if (job.is === 'completed') return JSON.parse(job.value);
  const error = new ExternalJobError(job.reason);
  if (job.stack) error.stack = job.stack;
  throw error;
}
