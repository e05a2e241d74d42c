import { isSettled } from '../../states.js';
import { listOf } from '../../values/ranges.js';
import { type JobRecord, membersOf, type Node } from '../model.js';
import { archive, setDeadline } from '../transitions.js';
import type { Repair } from './repair.js';

/** Puts a job back as it was before it became ready, but for its history, and drops any sub-graph that it became. */
export function reset(repair: Repair, job: Node, generation?: number): void {
  if (job.record.scope) discardInside(repair, job);
  const hadOutput = job.state === 'succeeded';
  archive(repair, job, isSettled(job.state) ? job.state : 'cancelled');
  const node = repair.edit(job);
  const { label, attempts, history, properties, logged, decision, enqueuedAt } = node.record;
  const record: JobRecord = {
    label,
    attempts,
    history,
    properties,
    logged,
    generation: generation ?? node.record.generation,
  };
  // A decision that came early and was never acted on still stands.
  if (enqueuedAt === undefined && decision?.verdict !== 'resolved') record.decision = decision;
  node.record = record;
  node.state = 'pending';
  if (hadOutput) repair.setOutput(node, null);
  forgetEarlyDecision(repair, node, enqueuedAt !== undefined);
  repair.revoked.add(node.index);
}

function forgetEarlyDecision(repair: Repair, { name }: Node, wasReached: boolean): void {
  const { decisions } = repair.flow.meta;
  if (!wasReached || !decisions || !Object.hasOwn(decisions, name)) return;
  const { [name]: _used, ...rest } = decisions;
  repair.editFlow().meta.decisions = rest;
}

function discardInside(repair: Repair, container: Node): void {
  for (const index of membersOf(container.record.scope!)) {
    const node = repair.job(index);
    if (node.record.scope) discardInside(repair, node);
    forgetEarlyDecision(repair, node, node.record.enqueuedAt !== undefined);
    repair.discard(node);
    repair.revoked.add(index);
  }
}

/** Has a settled container wait for its sub-graph again. */
function reopen(repair: Repair, container: Node): void {
  const hadOutput = container.state === 'succeeded';
  const node = repair.edit(container);
  const { record } = node;
  node.state = 'waiting';
  record.finishedAt = record.error = record.origin = record.halts = undefined;
  record.scope = { ...record.scope!, halted: undefined };
  if (record.scope.timeout !== undefined) setDeadline(repair, node, repair.now + record.scope.timeout);
  if (hadOutput) repair.setOutput(node, null);
}

/**
 * Resets the jobs and all that follows them, in their own scopes and in those around. A container among the jobs keeps
 * its sub-graph unless `generation` is given, which also renews idempotency keys.
 */
export function rewind(repair: Repair, jobs: Node[], generation?: number): void {
  const toReset = new Set<number>();
  const toReopen = new Set<number>();
  for (const job of jobs) {
    (job.record.scope && generation === undefined ? toReopen : toReset).add(job.index);
    for (let outer = repair.containerOf(job); outer && !toReopen.has(outer.index); outer = repair.containerOf(outer)) {
      toReopen.add(outer.index);
    }
  }
  const gone = new Set<number>();
  for (const node of repair.ordered()) {
    const { index, spec } = node;
    if (spec.within !== undefined && (gone.has(spec.within) || toReset.has(spec.within))) gone.add(index);
    else if (toReset.has(index) || toReopen.has(index)) {
      if (toReset.has(index)) reset(repair, node, generation);
      else if (isSettled(node.state)) reopen(repair, node);
      for (const child of listOf(spec.children)) toReset.add(child);
    }
  }
}
