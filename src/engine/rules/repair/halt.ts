import { FLOW, UNDOING } from '../../definition/spec.js';
import { isSettled } from '../../states.js';
import type { Node, Scope } from '../model.js';
import { settle } from '../transitions.js';
import { isHandler } from '../verdict.js';
import type { Repair } from './repair.js';

export interface Halt {
  why: NonNullable<Scope['halted']>;
  /** Whether running jobs are cancelled at once, told to stop and waited for, or left to end. */
  running: 'cancel' | 'abort' | 'leave';
}

function markHalted(repair: Repair, index: number, halted: Halt['why']): void {
  const holder = index === FLOW ? repair.editFlow().meta : repair.edit(repair.job(index)).record;
  if (halted === 'cancel' || !holder.scope!.halted) holder.scope = { ...holder.scope!, halted };
  if (halted === 'timeout') holder.deadline = undefined;
}

/**
 * Lets no more work start in a scope, but for failure handlers and what comes after them. Pending jobs are only
 * doomed, and cancelled when their turn comes, so that no job settles before its parents.
 */
export function halt(repair: Repair, scope: number, { why, running }: Halt): void {
  const inside = new Set([scope]);
  const spared = new Set<number>();
  markHalted(repair, scope, why);
  for (const node of repair.ordered()) {
    const { index, state, spec, record } = node;
    if (!inside.has(spec.within ?? FLOW) || spec.within === UNDOING) continue;
    if (why !== 'cancel' && (isHandler(node) || followsOnly(repair, node, spared))) spared.add(index);
    else if (isSettled(state)) continue;
    else if (record.scope) {
      inside.add(index);
      markHalted(repair, index, 'failure');
    } else if (state === 'pending') repair.edit(node).record.doomed = true;
    else if ((state !== 'running' && !record.external) || running === 'cancel') settle(repair, node, 'cancelled');
    else if (record.doomed !== 'abort') {
      repair.edit(node).record.doomed = running === 'abort' ? 'abort' : true;
      // An external step that sleeps gets a new lease, and so hears of it.
      if (running === 'abort' && state !== 'running') repair.revoked.add(index);
    }
  }
}

/** The steps of a clean-up: jobs that come after nothing but handlers that the halt brings about. */
function followsOnly(repair: Repair, node: Node, spared: Set<number>): boolean {
  const parents = repair.parentsOf(node);
  const isCleanUp = ({ index, state, record }: Node): boolean =>
    spared.has(index) && (!isSettled(state) || record.cause !== undefined);
  return parents.length > 0 && parents.every(isCleanUp);
}

/** Acts on the failures that have yet to halt their scope. */
export function haltForFailures(repair: Repair): void {
  const halts = new Map<number, Halt['running']>();
  for (const node of repair.ordered()) {
    if (!node.record.halts) continue;
    const { failFast, shielded } = node.spec;
    const { saga } = repair.flow.meta;
    repair.edit(node).record.halts = undefined;
    // In a saga a running job is waited for, since it may yet succeed and need undoing.
    if (failFast !== undefined) halts.set(failFast, saga ? 'abort' : 'cancel');
    if (saga && !shielded && !halts.has(FLOW)) halts.set(FLOW, 'leave');
  }
  for (const [scope, running] of halts) halt(repair, scope, { why: 'failure', running });
}
