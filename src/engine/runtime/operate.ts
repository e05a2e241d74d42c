/** Carries out an operation on a flow, whatever workers and other operators are doing to it. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { LeaseRow } from '../backend.js';
import { FlowNotFoundError, FlowOverlapError, GushError } from '../errors.js';
import { advance } from '../rules/advance.js';
import { Draft } from '../rules/draft.js';
import { type FlowState, toFlowState } from '../rules/model.js';
import { type Operation, Repair } from '../rules/repair/repair.js';
import { applyCounts, reassign, replan } from '../rules/repair/replan.js';
import { hasEnded } from '../states.js';
import { countsOf } from './counts.js';
import { isPresent } from './presence.js';
import { withdraw } from './remove.js';
import type { Runtime } from './runtime.js';
import { FlowView, Outdated } from './view.js';

/** A hold outlasts the operation by a wide margin; it runs out only if the operator has died. */
const HOLD = { least: 3000, perJob: 0.2 };
const HOLD_POLL = 10;
const MOST_TRIES = 200;

export function flowNotFound(id: string, hint = ''): FlowNotFoundError {
  return new FlowNotFoundError(`There is no flow "${id}".${hint || ' It may have been removed or have expired.'}`);
}

export async function readFlow(runtime: Runtime, id: string, uid?: string): Promise<FlowState> {
  const row = await runtime.connection.readFlow(id);
  const flow = row && toFlowState(row);
  if (!flow || (uid !== undefined && flow.meta.uid !== uid)) throw flowNotFound(id);
  return flow;
}

/** Answers the flow as the operation left it. `uid` keeps it from a later flow with the same id. */
export async function operate(
  runtime: Runtime,
  id: string,
  uid: string | undefined,
  operation: Operation,
): Promise<FlowState> {
  for (let tries = 0; tries < MOST_TRIES;) {
    const flow = await readFlow(runtime, id, uid);
    if (flow.meta.heldUntil !== undefined) {
      await outwaitHold(runtime, flow);
      continue;
    }
    if (!operation.check(flow)) return flow;
    const result = operation.head
      ? await changeHead(runtime, flow, operation.head)
      : await repair(runtime, flow, operation, tries);
    if (result) return result;
    await sleep(Math.random() * Math.min(++tries, HOLD_POLL));
  }
  throw new GushError(
    `Flow ${id} kept changing, or some of its jobs are missing from the store. Try again, or remove it.`,
  );
}

/** Waits a moment or, if the hold has run out, breaks it, which fences off the operator that took it. */
export async function outwaitHold(runtime: Runtime, flow: FlowState): Promise<void> {
  if (flow.meta.heldUntil! > runtime.now()) await sleep(HOLD_POLL);
  else await setHold(runtime, flow, undefined);
}

function setHold(runtime: Runtime, flow: FlowState, until: number | undefined): Promise<FlowState | undefined> {
  return changeHead(runtime, flow, (draft) => (draft.editFlow().meta.heldUntil = until));
}

function changeHead(
  runtime: Runtime,
  flow: FlowState,
  change: (draft: Draft) => unknown,
): Promise<FlowState | undefined> {
  const draft = new Draft(new FlowView(runtime, flow), runtime.now());
  change(draft);
  return save(runtime, draft);
}

async function save(runtime: Runtime, draft: Draft): Promise<FlowState | undefined> {
  const verdict = await runtime.commit(draft);
  if (verdict.is === 'overlap') throw new FlowOverlapError(draft.flow.name, verdict.flow);
  return verdict.is === 'ok' ? runtime.committed(draft, verdict) : undefined;
}

async function repair(
  runtime: Runtime,
  found: FlowState,
  operation: Operation,
  tries: number,
): Promise<FlowState | undefined> {
  // No worker changes the jobs of a flow that has not started or has ended, so the epoch alone guards those.
  const needsHold = found.startedAt !== null && !hasEnded(found.status);
  const holdFor = (HOLD.least + countsOf(found.tally).total * HOLD.perJob) * (1 + Math.min(tries, 3));
  const flow = needsHold ? await setHold(runtime, found, Math.round(runtime.now() + holdFor)) : found;
  if (!flow) return undefined;
  try {
    const leases = await runtime.connection.store((store) => store.leasesOf([flow.id]));
    const draft = await plan(runtime, flow, leases, operation);
    const saved = await save(runtime, draft);
    const closed = new Set(draft.write.close);
    if (saved)
      await withdraw(
        runtime,
        leases.filter((lease) => closed.has(lease.id)),
      );
    return saved;
  } catch (error) {
    if (needsHold) await setHold(runtime, flow, undefined).catch(() => {});
    if (error instanceof Outdated) return undefined;
    throw error;
  }
}

async function plan(runtime: Runtime, flow: FlowState, leases: LeaseRow[], operation: Operation): Promise<Repair> {
  const view = new FlowView(runtime, flow);
  const nodes = await view.readAll(false);
  const draft = new Repair(view, runtime.now());
  const { meta } = draft.editFlow();
  meta.heldUntil = undefined;
  for (const node of nodes) {
    view.nodes.set(node.index, node);
    meta.next = Math.max(meta.next, node.index + 1);
  }
  if (meta.owner !== undefined && !(await isPresent(runtime, meta.owner))) meta.owner = undefined;
  operation.apply!(draft);
  do {
    replan(draft);
    do {
      await view.satisfy(draft, () => advance(draft));
      if (draft.unreadable) throw draft.unreadable;
    } while (!draft.needsRepair && applyCounts(draft));
  } while (draft.needsRepair);
  draft.owner = meta.owner ?? null;
  reassign(draft, leases);
  return draft;
}
