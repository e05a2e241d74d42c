import { GateRejectedError, TimeoutError } from '../errors.js';
import { formatDuration } from '../values/duration.js';
import type { Draft } from './draft.js';
import type { Decision, Node } from './model.js';
import { fail, setDeadline, settle, succeed } from './transitions.js';

export interface DecisionDetail {
  data?: unknown;
  reason?: string;
}

/** A gate has been reached: it follows an early decision, or waits for one. */
export function openGate(draft: Draft, gate: Node): void {
  const node = draft.edit(gate);
  const { decisions } = draft.flow.meta;
  const early =
    node.record.decision ?? (decisions && Object.hasOwn(decisions, node.name) ? decisions[node.name] : undefined);
  node.record.enqueuedAt = draft.now;
  if (early) return passGate(draft, node, early);
  node.state = 'waiting';
  if (node.spec.timeout !== undefined) setDeadline(draft, node, draft.now + node.spec.timeout);
  draft.report('gate.opened', node);
}

export function passGate(draft: Draft, gate: Node, decision: Decision): void {
  const { name, spec } = gate;
  const { data, reason } = decision.detail ? draft.codec.decode<DecisionDetail>(decision.detail, name, 'decision') : {};
  draft.edit(gate).record.decision = decision;
  if (decision.verdict === 'rejected') {
    if (spec.gate?.onReject === 'skip') settle(draft, gate, 'skipped');
    else
      fail(draft, gate, new GateRejectedError(`${name} was rejected by ${decision.by}${reason ? `: ${reason}` : '.'}`));
  } else if (decision.verdict === 'timedOut' && spec.gate?.onTimeout !== 'approve') {
    fail(draft, gate, new TimeoutError(`${name} got no decision within ${formatDuration(spec.timeout!)}.`));
  } else succeed(draft, gate, data === undefined ? null : draft.codec.encode(data, name, 'output'));
}
