/** Says why a job is unfinished, blocked or skipped, so that no flow hangs in silence. */
import { needsLease, type Node } from '../rules/model.js';
import { serves } from '../runtime/presence.js';
import { isSettled } from '../states.js';
import { formatDuration } from '../values/duration.js';
import type { Describer } from './describe.js';

const NAMES_SHOWN = 3;
const unsettledAmong = new WeakMap<Node[], string[]>();

function listed(names: string[]): string {
  const rest = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export function reasonFor(node: Node, facts: Describer): string | null {
  const { state, record } = node;
  if (state === 'blocked')
    return `blocked by ${facts.family.get(record.blocker ?? record.cause)?.name ?? 'an earlier failure'}`;
  if (state === 'skipped') return whySkipped(node, facts);
  if (state === 'running') return whyStillRunning(node, facts);
  if (isSettled(state)) return null;
  if (state === 'pending') return whyPending(node, facts);
  if (needsLease(node)) return facts.flow.status === 'stopped' ? 'the flow is stopped' : whyUnstarted(node, facts);
  if (record.scope) return `waits for the jobs inside it`;
  const timeLeft =
    record.deadline === undefined ? '' : `, for ${formatDuration(Math.max(0, record.deadline - facts.now))} more`;
  return `waits for approve or reject${timeLeft}`;
}

function whySkipped({ name, spec, record }: Node, { codec }: Describer): string {
  if (record.reason !== undefined) return codec.decode(record.reason, name, 'reason');
  if (record.decision) return `${record.decision.verdict} by ${record.decision.by}`;
  if (record.chosen === false) return 'not among the jobs that the flow was started at';
  if (record.startedAt !== undefined) return spec.map ? 'what it maps over did not succeed' : 'skipped itself';
  if (spec.when === 'failed') return 'no parent failed';
  return spec.when === 'any' ? 'no parent succeeded' : 'a parent did not succeed';
}

function whyStillRunning({ record }: Node, { workers }: Describer): string | null {
  const isThere = workers?.some(({ host, pid }) => `${host}:${pid}` === record.worker) ?? true;
  return isThere ? null : 'its worker is gone; waits for another to take over';
}

function whyPending(node: Node, { family, flow }: Describer): string {
  if (family.lacksParents(node) && flow.status !== 'stopped') return 'waits for its parents';
  const { nodes } = family.parentsOf(node);
  const awaited =
    unsettledAmong.get(nodes) ?? nodes.filter((parent) => !isSettled(parent.state)).map(({ name }) => name);
  if (nodes.length > NAMES_SHOWN) unsettledAmong.set(nodes, awaited);
  if (awaited.length > 0 && !family.lacksParents(node)) return `waits for ${listed(awaited)}`;
  if (flow.status === 'pending') return 'the flow has not been started';
  if (flow.status === 'stopped') return 'the flow is stopped';
  const map = node.spec.item === undefined ? undefined : family.get(node.spec.within);
  return map?.spec.map?.concurrency === undefined ? 'about to be enqueued' : `waits its turn in ${map.name}`;
}

function whyUnstarted(
  { queue, class: stored, spec, record }: Node,
  { now, flow, workers = [], pausedQueues }: Describer,
): string {
  const { dueAt = 0, waits } = record;
  if (waits === 'reader') return 'waits for a worker with the key or serializer to read its values';
  if (dueAt > now) {
    const verb = waits === 'retry' ? 'retries' : waits === 'snooze' ? 'snoozed; runs again' : 'starts';
    return `${verb} in ${formatDuration(dueAt - now)}`;
  }
  if (record.external) {
    const job = `its job ${record.external.id} on the BullMQ queue ${spec.external!.address.queue}`;
    const isServed = workers.some((worker) => serves(worker, queue, flow.id)) && !pausedQueues.has(queue);
    return `waits for ${job}${isServed ? '' : `, and then for a worker on the queue ${queue}`}`;
  }
  if (pausedQueues.has(queue)) return `the queue ${queue} is paused`;
  const serving = workers.filter((worker) => serves(worker, queue, flow.id));
  const needed = spec.task?.workflow ?? stored;
  if (serving.length === 0) return `no worker serves the queue ${queue}`;
  if (!spec.external && !serving.some((worker) => worker.classes.includes(needed)))
    return `no worker on the queue ${queue} has the class ${needed}`;
  if (waits === 'limit') return `waits for the limit ${listed([...new Set(spec.limit!.map(({ key }) => key))])}`;
  return `waits for a free slot on the queue ${queue}`;
}
