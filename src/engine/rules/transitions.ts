/** The changes of state that every other rule is made of. */
import type { AttemptData } from '../data.js';
import { UNDOING } from '../definition/spec.js';
import type { JobState } from '../states.js';
import { append } from '../values/ranges.js';
import type { Draft } from './draft.js';
import { openWatch } from './external.js';
import type { Node } from './model.js';

type Settled = Exclude<JobState, 'pending' | 'enqueued' | 'running' | 'waiting'>;

export function settle(draft: Draft, job: Node, state: Settled, thrown?: unknown): Node {
  const node = draft.edit(job);
  const { record, spec } = node;
  node.state = state;
  record.finishedAt = draft.now;
  if (record.deadline !== undefined) record.deadline = undefined;
  if (record.dueAt !== undefined || record.waits) record.dueAt = record.waits = undefined;
  if (state === 'failed' && !spec.optional) {
    record.cause ??= node.index;
    const startsUndoing = draft.flow.meta.saga && !spec.shielded && spec.within !== UNDOING;
    if (startsUndoing || spec.failFast !== undefined) record.halts = draft.needsRepair = true;
  }
  draft.tasks.push(['release', node.index, 0]);
  if (state !== 'blocked') draft.report(`job.${state}`, node, thrown);
  return node;
}

export function succeed(draft: Draft, job: Node, output: string | null): void {
  const node = settle(draft, job, 'succeeded');
  if (output === null) node.output = null;
  else draft.setOutput(node, output);
}

export function fail(draft: Draft, job: Node, error: unknown): void {
  draft.edit(job).record.error = draft.codec.encodeError(error, job.name);
  settle(draft, job, 'failed', error);
}

/** Hands the job on to be given a lease, at once or when it is due. */
export function makeReady(draft: Draft, job: Node, dueAt = 0): void {
  const node = draft.edit(job);
  const isDelayed = dueAt > draft.now;
  node.state = isDelayed ? 'waiting' : 'enqueued';
  if (isDelayed) node.record.dueAt = dueAt;
  node.record.enqueuedAt ??= draft.now;
  draft.ready.push(node);
}

export function setDeadline(draft: Draft, job: Node, time: number): void {
  draft.edit(job).record.deadline = time;
  append(draft.deadlineAt(time), job.index);
}

export function begin(draft: Draft, job: Node, worker: string): Node {
  const node = draft.edit(job);
  const { record } = node;
  node.state = 'running';
  if (node.spec.external) {
    if (!record.external) openWatch(draft, node);
    else if (record.startedAt !== undefined) return node;
  }
  record.attempts = (record.attempts ?? 0) + 1;
  record.startedAt = draft.now;
  record.worker = worker;
  if (record.deadline !== undefined) record.deadline = undefined;
  if (record.dueAt !== undefined || record.waits) record.dueAt = record.waits = undefined;
  draft.report('job.started', node);
  return node;
}

/** Moves the current attempt, if there is one, to the job's history. */
export function archive(draft: Draft, job: Node, outcome: AttemptData['outcome']): void {
  const { record } = draft.edit(job);
  const { attempts: attempt = 0, startedAt, finishedAt = draft.now, worker, error } = record;
  if (startedAt !== undefined || error !== undefined) {
    const past = { attempt, outcome, startedAt: startedAt ?? finishedAt, finishedAt, worker, error };
    record.history = [...(record.history ?? []), past];
  }
  record.startedAt = record.finishedAt = record.worker = record.error = record.origin = undefined;
}
