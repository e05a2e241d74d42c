/** Operations that settle single jobs: by an operator's word, or because time has run out. */
import { FLOW } from '../../definition/spec.js';
import { FlowStateError, JobExpiredError } from '../../errors.js';
import { hasEnded, isSettled } from '../../states.js';
import { formatDuration } from '../../values/duration.js';
import type { Draft } from '../draft.js';
import { type DecisionDetail, passGate } from '../gates.js';
import type { Decision, Node } from '../model.js';
import { fail, settle, succeed } from '../transitions.js';
import { halt } from './halt.js';
import { activate, isInPlay, liftHalt, refusal, rewindCancelled } from './lifecycle.js';
import type { Operation, Repair } from './repair.js';
import { reset, rewind } from './reset.js';

function alreadyDecided(gate: string, earlier: Decision['verdict'], at: number, verdict: string): FlowStateError {
  const what = earlier === 'timedOut' ? 'already timed out' : `was already ${earlier}`;
  return new FlowStateError(`The gate ${gate} ${what} at ${new Date(at).toISOString()}, and cannot be ${verdict}.`);
}

export function decide(name: string, verdict: 'approved' | 'rejected', by: string, detail: DecisionDetail): Operation {
  return {
    check: () => true,
    apply(repair) {
      const gate = findGate(repair, name);
      const { decisions = {} } = repair.flow.meta;
      const earlier = gate?.record.decision ?? (Object.hasOwn(decisions, name) ? decisions[name] : undefined);
      if (earlier?.verdict === verdict) return;
      if (earlier) throw alreadyDecided(name, earlier.verdict, earlier.at, verdict);
      if (hasEnded(repair.flow.status)) throw refusal(repair.flow, `${verdict} at ${name}`, 'No gate of it is open.');
      if (gate && isSettled(gate.state))
        throw new FlowStateError(`The gate ${name} is ${gate.state}, and takes no decision.`);
      // The timeout has won, even if no worker has been there to record it.
      if (gate && isOverdue(gate.record, repair.now))
        throw alreadyDecided(name, 'timedOut', gate.record.deadline!, verdict);
      const decision: Decision = { verdict, by, at: repair.now, detail: repair.codec.encode(detail, name, 'decision') };
      if (!gate) repair.editFlow().meta.decisions = { ...decisions, [name]: decision };
      else if (gate.state === 'waiting') passGate(repair, gate, decision);
      else repair.edit(gate).record.decision = decision;
    },
  };
}

/** Undefined for a name inside a job that may yet become a sub-graph. */
function findGate(repair: Repair, name: string): Node | undefined {
  let nearest = repair.find(name);
  for (let outer = name; !nearest && outer.includes('/');) {
    outer = outer.slice(0, outer.lastIndexOf('/'));
    nearest = repair.find(outer);
    if (nearest && !nearest.record.scope && !isSettled(nearest.state) && nearest.spec.kind !== 'gate') return undefined;
  }
  const node = repair.named(name);
  if (node.spec.kind === 'gate') return node;
  throw new FlowStateError(`${name} is not a gate. To settle a job by hand, use resolve.`);
}

export function resolve(name: string, by: string, result: { output: unknown } | { skip: true }): Operation {
  return {
    check(flow) {
      if (flow.status === 'compensated') throw refusal(flow, 'changed', 'Its work has been undone; create a new flow.');
      return true;
    },
    apply(repair) {
      const job = repair.named(name);
      const output = 'output' in result ? repair.codec.encode(result.output ?? null, name, 'output') : undefined;
      if (job.state === 'succeeded') throw new FlowStateError(`${name} has succeeded. To run it again, retry from it.`);
      if (!isInPlay(repair.flow, job))
        throw new FlowStateError(`The flow is being undone, so only its undos can be resolved.`);
      const { status, meta } = repair.flow;
      // Settling a job that holds up a halt helps the flow to its end; only settling a failure sets it going again.
      const isMending = hasEnded(status) || meta.undoing || (job.state === 'failed' && meta.scope.halted === 'failure');
      const standingHalt = isMending ? undefined : meta.scope.halted;
      if (job.record.scope) reset(repair, job);
      rewind(repair, [repair.job(job.index)]);
      if (!standingHalt) rewindCancelled(repair);
      // A container that has been reset has lost its sub-graph, and this job with it.
      for (let node: Node | undefined = job; node; node = repair.containerOf(node)) {
        const awaited = repair.parentsOf(node).find((parent) => !isSettled(parent.state));
        if (!awaited) continue;
        throw new FlowStateError(
          `${name} still waits for ${awaited.name || 'its parents'}. Resolve that first, or let it end.`,
        );
      }
      if (output === undefined) settle(repair, repair.job(job.index), 'skipped');
      else succeed(repair, repair.job(job.index), output);
      repair.edit(job).record.decision = { verdict: 'resolved', by, at: repair.now };
      if (standingHalt) halt(repair, FLOW, { why: standingHalt, running: 'leave' });
      else liftHalt(repair);
      if (hasEnded(status)) activate(repair);
    },
  };
}

export function isOverdue({ deadline }: { deadline?: number | undefined }, now: number): boolean {
  return deadline !== undefined && deadline <= now;
}

export function expireUnstarted(draft: Draft, node: Node): void {
  fail(
    draft,
    node,
    new JobExpiredError(`${node.name} did not start within ${formatDuration(node.spec.startWithin!)}.`),
  );
}

/** `reached` is a time that the store has seen pass, which this process's clock may be a little short of. */
export function enforceDeadlines(reached: number): Operation {
  return {
    check: (flow) => !hasEnded(flow.status),
    apply(repair) {
      const now = Math.max(repair.now, reached);
      const running = repair.flow.meta.saga ? 'abort' : 'cancel';
      for (const { index } of repair.ordered()) {
        const node = repair.job(index);
        if (!isOverdue(node.record, now)) continue;
        if (node.record.scope) halt(repair, index, { why: 'timeout', running });
        else if (node.spec.kind === 'gate') passGate(repair, node, { verdict: 'timedOut', by: 'timeout', at: now });
        else expireUnstarted(repair, node);
      }
      if (isOverdue(repair.flow.meta, now)) halt(repair, FLOW, { why: 'timeout', running });
    },
  };
}
