/** After an operation has changed some jobs, works out everything else from the jobs' states alone. */
import type { LeaseRow } from '../../backend.js';
import { FLOW, UNDOING } from '../../definition/spec.js';
import { hasEnded, isSettled } from '../../states.js';
import { listOf, toRanges } from '../../values/ranges.js';
import { followUps } from '../advance.js';
import { counterKey } from '../draft.js';
import { awaits, hastenWatch, type WatchChore, watchOf } from '../external.js';
import { isAdvancing, type LeaseBody, needsLease, type Node, type Scope } from '../model.js';
import { dispatchAll, leaveLines } from '../routing.js';
import { survey } from '../verdict.js';
import { haltForFailures } from './halt.js';
import type { Repair } from './repair.js';
import { beginUndoing } from './undo.js';

/** Sets the counters and tasks anew. Run the tasks after it, and call it again for as long as they need a repair. */
export function replan(repair: Repair): void {
  if (repair.needsUndoing) beginUndoing(repair);
  haltForFailures(repair);
  repair.needsRepair = repair.needsUndoing = false;
  repair.tasks = [];
  repair.counts.clear();
  repair.known.counters.clear();
  if (!isAdvancing(repair.flow)) return;
  for (const node of repair.ordered()) {
    const parents = repair.parentsOf(repair.job(node.index));
    const settled = parents.filter((parent) => isSettled(parent.state)).length;
    if (node.state !== 'pending') refreshCause(repair, node, parents);
    else if (settled < parents.length) setCounter(repair, 'parents', node.index, settled);
    else if (repair.containerOf(node)?.spec.map?.concurrency === undefined) repair.tasks.push(['judge', node.index]);
    if (node.record.scope && !isSettled(node.state)) replanScope(repair, node.index, node.record.scope);
  }
  const { scope, undoing } = repair.flow.meta;
  replanScope(repair, undoing ? UNDOING : FLOW, undoing ?? scope);
}

function setCounter(repair: Repair, of: 'parents' | 'sinks', index: number, value: number): void {
  if (value > 0) repair.known.counters.set(counterKey({ of, index }), value);
}

function refreshCause(repair: Repair, node: Node, parents: Node[]): void {
  const own = node.state === 'failed' && !node.spec.optional ? node.index : undefined;
  const cause = survey(parents).cause ?? own;
  if (cause !== node.record.cause) repair.edit(node).record.cause = cause;
}

function replanScope(repair: Repair, index: number, scope: Scope): void {
  const sinks = listOf(scope.sinks).map((sink) => repair.job(sink));
  const settled = sinks.filter((sink) => isSettled(sink.state)).length;
  if (settled === sinks.length) return void repair.tasks.push(['finish', index]);
  setCounter(repair, 'sinks', index, settled);
  const concurrency = index < 0 ? undefined : repair.job(index).spec.map?.concurrency;
  if (concurrency === undefined) return;
  const pending = sinks.filter((item) => item.state === 'pending');
  const busy = sinks.length - settled - pending.length;
  // Doomed items will only be cancelled, so there is no point in holding them back.
  const free = scope.halted ? pending.length : Math.max(0, concurrency - busy);
  const indexes = pending.map((item) => item.index);
  for (const item of indexes.slice(0, free)) repair.tasks.push(['judge', item]);
  const line = indexes.length > free ? { jobs: toRanges(indexes.slice(free)), settled } : undefined;
  repair.edit(repair.job(index)).record.scope = { ...scope, line };
}

/** Takes from the leases what they no longer have, and gives every ready job without a lease a new one. */
export function reassign(repair: Repair, leases: LeaseRow[]): void {
  const owned = new Set<number>();
  for (const lease of leases) {
    const body = JSON.parse(lease.body) as LeaseBody;
    if (body.uid !== repair.flow.meta.uid) continue;
    if (!body.chore) revise(repair, lease, body, owned);
    else if (body.chore.is === 'watch') reviseWatch(repair, lease, body.chore);
    else if (body.chore.is === 'deadline' && lease.token === null && isMoot(repair, body.at, body.chore.jobs))
      close(repair, lease, body);
  }
  repair.write.counters = Object.fromEntries(repair.known.counters);
  if (!isAdvancing(repair.flow)) return;
  const unowned = repair.ordered().filter((node) => needsLease(node) && !owned.has(node.index));
  dispatchAll(
    repair,
    unowned.sort((a, b) => a.index - b.index),
  );
}

function reviseWatch(repair: Repair, lease: LeaseRow, chore: WatchChore): void {
  const before = repair.known.nodes.get(chore.job);
  if (awaits(before, chore) && (repair.isDiscarded(chore.job) || !awaits(repair.peek(chore.job), chore)))
    hastenWatch(repair, lease.id, watchOf(before));
}

function isMoot(repair: Repair, time: number, jobs: number[]): boolean {
  if (hasEnded(repair.flow.status)) return true;
  return repair.flow.meta.deadline !== time && listOf(jobs).every((job) => repair.peek(job)?.record.deadline !== time);
}

function revise(repair: Repair, lease: LeaseRow, body: LeaseBody, owned: Set<number>): void {
  const isKept = (index: number): boolean => !repair.revoked.has(index) && needsLease(repair.job(index));
  const jobs = listOf(body.jobs).filter(isKept);
  const running = listOf(body.running).filter(isKept);
  const isIdle = lease.token === null && running.length === 0;
  if (isIdle && (jobs.length === 0 || lease.holder !== repair.owner)) return close(repair, lease, body);
  for (const index of [jobs, running].flat()) owned.add(index);
  // A claimed lease keeps its tickets even with no job left, until its worker has seen the attempt end.
  const { uid, at, tickets, alone } = body;
  const revised = JSON.stringify({
    uid,
    at,
    jobs: toRanges(jobs),
    running: toRanges(running),
    tickets,
    alone,
  } satisfies LeaseBody);
  if (revised !== lease.body) (repair.write.rewrite ??= []).push({ id: lease.id, body: revised });
}

function close(repair: Repair, lease: LeaseRow, body: LeaseBody): void {
  (repair.write.close ??= []).push(lease.id);
  leaveLines(repair, body.tickets);
}

/** A repair is alone, so it does the store's counting itself. Answers whether that brought up more tasks. */
export function applyCounts(repair: Repair): boolean {
  const { counters } = repair.known;
  const counts = [...repair.counts.values()];
  const values = counts.map((count) => (counters.get(counterKey(count)) ?? 0) + count.amount);
  repair.counts.clear();
  repair.tasks = followUps(counts, values, counters);
  return repair.tasks.length > 0;
}
