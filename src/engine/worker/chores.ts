/** What any worker does for a lease that has come due, without a slot. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { LeaseRow } from '../backend.js';
import { isGushError } from '../errors.js';
import { watchForeignJob } from '../external/watch.js';
import { isAdvancing, type LeaseBody, toFlowState } from '../rules/model.js';
import { enforceDeadlines, isOverdue } from '../rules/repair/decisions.js';
import type { Operation } from '../rules/repair/repair.js';
import { wakeLease } from '../runtime/dormant.js';
import { operate } from '../runtime/operate.js';
import type { Runtime } from '../runtime/runtime.js';
import { FlowView } from '../runtime/view.js';
import { listOf } from '../values/ranges.js';
import { relayEvent } from './relay.js';
import type { Workshop } from './workshop.js';

/** A lease that makes no write for this long is stuck, and not merely on a busy machine. */
const STANDSTILL = 1000;

/** Every chore is safe to repeat, so it needs no claim. If it fails, it comes due again. */
export async function doChore(shop: Workshop, lease: LeaseRow): Promise<void> {
  const { runtime } = shop;
  const body = JSON.parse(lease.body) as LeaseBody;
  const { uid, at, chore, tickets = [] } = body;
  let againAt: number | undefined;
  if (chore!.is === 'deadline') await meetDeadline(runtime, lease.flow, uid, at, chore!.jobs);
  else if (chore!.is === 'relay') againAt = await relayEvent(shop, lease.id, chore!, at);
  else if (chore!.is === 'watch') againAt = await watchForeignJob(shop, lease, body);
  if (againAt !== undefined) return wakeLease(runtime, lease.id, null, againAt);
  const leave = tickets.map(({ key, holder }) => ({ key, holder }));
  await runtime.send({ flow: lease.flow, epoch: null, close: [lease.id], leave });
}

async function meetDeadline(runtime: Runtime, id: string, uid: string, at: number, jobs: number[]): Promise<void> {
  const row = await runtime.connection.readFlow(id);
  const flow = row && toFlowState(row);
  if (flow?.meta.uid !== uid) return;
  // Most deadlines have been met, and looking is far cheaper than holding the flow.
  const records = (await new FlowView(runtime, flow).read(listOf(jobs), false)).map((node) => node.record);
  if (![flow.meta, ...records].some((record) => isOverdue(record, at))) return;
  await operateUnlessGone(runtime, id, uid, enforceDeadlines(at));
}

/** A lease starts or hands on its jobs within a slice, so a worker that still has them has a blocked event loop. */
export async function freeUnstartedJobs({ runtime }: Workshop, lease: LeaseRow): Promise<void> {
  const { uid, jobs, tasks, tickets, alone } = JSON.parse(lease.body) as LeaseBody;
  if (!jobs?.length || tasks || tickets || alone) return;
  await sleep(STANDSTILL);
  const leases = await runtime.connection.store((store) => store.leasesOf([lease.flow]));
  if (!leases.some(({ token, seq, body }) => token === lease.token && seq === lease.seq && body === lease.body)) return;
  const row = await runtime.connection.readFlow(lease.flow);
  // Under a hold every lease stands still.
  if (!row || toFlowState(row).meta.heldUntil !== undefined) return;
  await operateUnlessGone(runtime, lease.flow, uid, {
    check: isAdvancing,
    apply(repair) {
      for (const index of listOf(jobs)) if (repair.peek(index)?.state !== 'running') repair.revoked.add(index);
    },
  });
}

async function operateUnlessGone(runtime: Runtime, id: string, uid: string, operation: Operation): Promise<void> {
  try {
    await operate(runtime, id, uid, operation);
  } catch (error) {
    if (!isGushError(error, 'GUSH_FLOW_NOT_FOUND')) throw error;
  }
}
