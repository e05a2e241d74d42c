/** One turn of an external step: it adds the foreign job, or takes its result. */
import type { ForeignJob, ForeignQueues } from '../backend.js';
import { CancelledError, DefinitionError, ExternalJobError, TimeoutError } from '../errors.js';
import type { Context } from '../job/context.js';
import { externalDeadline } from '../rules/external.js';
import type { Node } from '../rules/model.js';
import { isTransient } from '../runtime/connection.js';
import type { Runtime } from '../runtime/runtime.js';
import { formatDuration } from '../values/duration.js';
import { stringifyExactly } from '../values/json.js';

export async function foreignQueues({ connection }: Runtime, job: string): Promise<ForeignQueues> {
  const { foreign } = await connection.open();
  if (foreign) return foreign;
  throw new DefinitionError(
    `${job} is an external step, which needs BullMQ queues, and this backend has none. Use the Redis or PostgreSQL server that its worker uses.`,
  );
}

export async function performExternal(runtime: Runtime, node: Node, context: Context): Promise<unknown> {
  const { name, spec, record } = node;
  const { address, name: jobName } = spec.external!;
  const { id, lease } = record.external!;
  const foreign = await foreignQueues(runtime, name);
  const wasAdded = lease !== undefined;
  try {
    const job = await foreign.read(address, id);
    if (job && job.is !== 'pending') return resultOf(job);
    if (record.doomed === 'abort') throw new CancelledError(`${name} was cancelled.`);
    if (runtime.now() >= (externalDeadline(node) ?? Infinity))
      throw new TimeoutError(`${name} ran past its timeout of ${formatDuration(spec.timeout!)}.`);
    if (!job && wasAdded) {
      throw new ExternalJobError(
        `The job of ${name} was removed from the queue ${address.queue} before its result was read. Look for what cleans that queue.`,
      );
    }
    if (!job) {
      const { data = {} } = context.input.params ?? {};
      await foreign.add(address, id, jobName, stringifyExactly(data, `The data of ${name}`, Infinity));
    }
    return context.order({ is: 'delegate' });
  } catch (error) {
    if (!isTransient(error)) throw error;
    return context.snooze('1s');
  }
}

function resultOf(job: Exclude<ForeignJob, { is: 'pending' }>): unknown {
  if (job.is === 'completed') return JSON.parse(job.value);
  const error = new ExternalJobError(job.reason);
  if (job.stack) error.stack = job.stack;
  throw error;
}
