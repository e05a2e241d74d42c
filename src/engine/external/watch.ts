/** The chore that follows one foreign job: it wakes the step when the job ends, and removes the job once that is recorded. */
import type { ForeignAddress, ForeignQueues, LeaseRow } from '../backend.js';
import { awaits, FOREIGN_PREFIX, type WatchChore } from '../rules/external.js';
import { type LeaseBody, toFlowState } from '../rules/model.js';
import { wakeLease } from '../runtime/dormant.js';
import { FlowView } from '../runtime/view.js';
import type { Workshop } from '../worker/workshop.js';

/** Events make up for these delays whenever they arrive. */
const LOOK = { soonest: 25, latest: 10_000, shareOfAge: 0.5 };
/** A step that was cancelled while it added its job has had this long to finish doing so. */
const LATE_ADD = 15_000;

const listenedTo = new WeakMap<Workshop, Set<string>>();

/** Answers when to look again, or undefined once the foreign job is gone for good. */
export async function watchForeignJob(shop: Workshop, lease: LeaseRow, body: LeaseBody): Promise<number | undefined> {
  const { runtime } = shop;
  const chore = body.chore as WatchChore;
  const { foreign } = await runtime.connection.open();
  if (!foreign) return undefined;
  const later = (since: number): number =>
    runtime.now() +
    Math.round(Math.min(Math.max((runtime.now() - since) * LOOK.shareOfAge, LOOK.soonest), LOOK.latest));

  const row = await runtime.connection.readFlow(lease.flow);
  const flow = row && toFlowState(row);
  const [node] = flow?.meta.uid === body.uid ? await new FlowView(runtime, flow).read([chore.job], false) : [];
  const job = await foreign.read(chore.address, chore.id).catch((error: { transient?: boolean }) => {
    // The step meets the same refusal, and fails with it.
    if (error.transient) throw error;
    return null;
  });

  if (awaits(node, chore)) {
    listen(shop, foreign, chore.address);
    if (job?.is === 'pending') return later(body.at);
    const asleepIn = node.record.external!.lease;
    if (asleepIn !== undefined) await wakeLease(runtime, asleepIn, flow!.meta.owner ?? null);
    return later(job?.at ?? body.at);
  }
  if (!job) return !chore.wasAdded && runtime.now() < body.at + LATE_ADD ? later(body.at) : undefined;
  await foreign.remove(chore.address, chore.id);
  // BullMQ keeps a job that a worker is running.
  return (await foreign.read(chore.address, chore.id)) ? later(body.at) : undefined;
}

function listen(shop: Workshop, foreign: ForeignQueues, address: ForeignAddress): void {
  const known = listenedTo.get(shop) ?? new Set();
  const key = JSON.stringify(address);
  if (known.has(key)) return;
  listenedTo.set(shop, known.add(key));
  const onEnd = (id: string): void => {
    if (id.startsWith(FOREIGN_PREFIX)) wakeLease(shop.runtime, id.slice(FOREIGN_PREFIX.length), null).catch(() => {});
  };
  void foreign.watch(address, onEnd, shop.choresEnd.signal);
}
