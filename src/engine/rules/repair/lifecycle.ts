/** Operations on a flow as a whole. */
import { FLOW } from '../../definition/spec.js';
import { FlowStateError } from '../../errors.js';
import { hasEnded, isSettled } from '../../states.js';
import { listOf } from '../../values/ranges.js';
import type { Draft } from '../draft.js';
import { endFlow } from '../finish.js';
import { type FlowState, isAdvancing, type Node } from '../model.js';
import { settle } from '../transitions.js';
import { halt } from './halt.js';
import type { Operation, Repair } from './repair.js';
import { rewind } from './reset.js';

export function refusal(flow: FlowState, verb: string, cure: string): FlowStateError {
  return new FlowStateError(`Flow ${flow.id} is ${flow.status}, so it cannot be ${verb}. ${cure}`.trim());
}

const cureForEnded = ({ status }: FlowState): string =>
  status === 'failed' || status === 'cancelled' ? 'Use retry to run what did not succeed.' : 'Create a new flow.';

/** Makes a flow that is not running run, with its timeout counted from now. */
export function activate(draft: Draft): void {
  if (isAdvancing(draft.flow)) return;
  const flow = draft.editFlow();
  const { meta } = flow;
  draft.report(flow.startedAt === null ? 'flow.started' : 'flow.resumed');
  flow.status = meta.undoing ? 'compensating' : 'running';
  flow.startedAt ??= draft.now;
  flow.finishedAt = flow.expiresAt = flow.output = flow.error = null;
  flow.uniqueKey = meta.unique ?? null;
  if (meta.outputOmitted) meta.outputOmitted = undefined;
  if (meta.scope.timeout !== undefined && !meta.undoing)
    draft.deadlineAt((meta.deadline = draft.now + meta.scope.timeout));
}

export interface StartRequest {
  /** Only these jobs and their descendants run. */
  jobs?: string[] | undefined;
  /** The worker of a `gush run`, which takes the flow over. */
  owner?: string | undefined;
  /** Leave a flow that has been started before as it is. */
  ifPending?: boolean;
}

export function start({ jobs, owner, ifPending }: StartRequest): Operation {
  return {
    check(flow) {
      if (ifPending) return flow.status === 'pending';
      if (hasEnded(flow.status)) throw refusal(flow, 'started', cureForEnded(flow));
      if (jobs && flow.meta.undoing) throw refusal(flow, 'started at chosen jobs', 'Start it to resume its undoing.');
      if (jobs && isAdvancing(flow)) throw refusal(flow, 'started at chosen jobs', 'Stop it first.');
      return !isAdvancing(flow) || owner !== undefined;
    },
    apply(repair) {
      if (jobs)
        choose(
          repair,
          jobs.map((name) => repair.named(name)),
        );
      repair.editFlow().meta.owner = owner;
      activate(repair);
    },
  };
}

function choose(repair: Repair, jobs: Node[]): void {
  const chosen = new Set(jobs.map((job) => job.index));
  rewind(
    repair,
    jobs.filter((job) => isSettled(job.state)),
    nextGeneration(repair),
  );
  rewindCancelled(repair);
  liftHalt(repair);
  const following = new Set<number>();
  const order = repair.ordered();
  for (const job of jobs) {
    for (let outer = repair.containerOf(job); outer; outer = repair.containerOf(outer)) {
      for (const child of listOf(outer.spec.children)) following.add(child);
    }
  }
  for (const node of order) {
    const { index, spec, state, record } = node;
    const isWanted =
      chosen.has(index) || following.has(index) || chosen.has(spec.within!) || following.has(spec.within!);
    if (chosen.has(index) && !following.has(index) && state === 'pending') repair.edit(node).record.chosen = true;
    if (isWanted) for (const next of [index, ...listOf(spec.children)]) following.add(next);
    else if (!isSettled(state) && state !== 'running' && !record.scope) {
      repair.edit(node).record.chosen = false;
      if (state !== 'pending') settle(repair, node, 'skipped');
    }
  }
}

function nextGeneration(repair: Repair): number {
  const { meta } = repair.editFlow();
  return (meta.generation = (meta.generation ?? 0) + 1);
}

export const stop: Operation = {
  check(flow) {
    if (hasEnded(flow.status)) throw refusal(flow, 'stopped', 'Nothing of it is running.');
    return flow.status !== 'stopped';
  },
  head(draft) {
    const flow = draft.editFlow();
    flow.status = 'stopped';
    flow.meta.owner = flow.meta.deadline = undefined;
    draft.report('flow.stopped');
  },
};

export const cancel: Operation = {
  check(flow) {
    if (flow.status === 'cancelled') return false;
    if (hasEnded(flow.status)) throw refusal(flow, 'cancelled', 'Nothing of it is running.');
    return true;
  },
  apply(repair) {
    for (const node of repair.ordered()) if (!isSettled(node.state)) settle(repair, node, 'cancelled');
    endFlow(repair, 'cancelled');
  },
};

export const cancelAndCompensate: Operation = {
  check(flow) {
    if (flow.status === 'finished' || flow.status === 'failed')
      throw refusal(flow, 'cancelled', 'Nothing of it is running.');
    return flow.status !== 'compensating' && flow.status !== 'compensated';
  },
  apply(repair) {
    if (!repair.flow.meta.saga) return repair.flow.status === 'cancelled' ? undefined : cancel.apply!(repair);
    activate(repair);
    if (repair.flow.meta.undoing) rewindCancelled(repair);
    else halt(repair, FLOW, { why: 'cancel', running: 'abort' });
  },
};

/** Lifts a halt, so that the jobs that it cancelled can run. */
export function liftHalt(repair: Repair): void {
  const { meta } = repair.editFlow();
  if (!meta.undoing) meta.scope = { ...meta.scope, halted: undefined };
  for (const node of repair.ordered()) {
    const { doomed, scope } = node.record;
    if (isSettled(node.state) || (!doomed && !scope?.halted)) continue;
    Object.assign(repair.edit(node).record, { doomed: undefined, scope: scope && { ...scope, halted: undefined } });
  }
}

/** A flow cannot end well around cancelled jobs, so whatever sets it going again resets them. */
export function rewindCancelled(repair: Repair): void {
  rewind(
    repair,
    repair.ordered().filter((node) => node.state === 'cancelled' && isInPlay(repair.flow, node)),
  );
}

/** Once undoing has begun, the forward jobs are history. */
export function isInPlay(flow: FlowState, node: Node): boolean {
  return flow.meta.undoing === undefined || node.index >= flow.meta.undoing.first;
}

export function retry(from: string | undefined): Operation {
  return {
    check(flow) {
      if (flow.status === 'compensated') throw refusal(flow, 'retried', 'Its work has been undone; create a new flow.');
      if (flow.status === 'pending') throw refusal(flow, 'retried', 'Start it.');
      if (from !== undefined && flow.meta.undoing) {
        throw refusal(flow, 'rerun from a job', 'Some of its work has been undone; a plain retry resumes the undoing.');
      }
      return true;
    },
    apply(repair) {
      const { flow } = repair;
      if (from !== undefined) {
        rewind(repair, [repair.named(from)], nextGeneration(repair));
        rewindCancelled(repair);
      } else {
        const unsuccessful = ['failed', 'blocked', 'cancelled'];
        const jobs = repair.ordered().filter((node) => unsuccessful.includes(node.state) && isInPlay(flow, node));
        if (jobs.length === 0 && (isAdvancing(flow) || flow.status === 'finished')) {
          throw new FlowStateError(
            `Flow ${flow.id} has no failed, blocked or cancelled job. To run a job again, retry from it.`,
          );
        }
        rewind(repair, jobs);
      }
      liftHalt(repair);
      activate(repair);
    },
  };
}

export function setTtl(ttl: number | null): Operation {
  return {
    check: () => true,
    head(draft) {
      const flow = draft.editFlow();
      const isLive = flow.startedAt !== null && !hasEnded(flow.status);
      flow.meta.ttl = ttl ?? undefined;
      flow.expiresAt = ttl === null || isLive ? null : draft.now + ttl;
    },
  };
}

/** Does only what the flow's state calls for: a halt for a failure, or the start of undoing. */
export const catchUp: Operation = { check: () => true, apply() {} };
