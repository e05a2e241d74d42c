import type { LeaseRow, Write } from '../backend.js';
import type { FlowState, LeaseBody } from '../rules/model.js';
import { flowTag } from './notices.js';
import type { Runtime } from './runtime.js';

/** Leases that outlive their flow: those a worker has yet to let go of, a spent rate, and an event still to be relayed. */
function isToClose(lease: LeaseRow, { chore }: LeaseBody): boolean {
  return lease.token === null && (chore === undefined || chore.is === 'deadline');
}

/** Deletes flows that no worker is advancing. Answers for each whether it was still as given, and so is now gone. */
export async function removeFlows(runtime: Runtime, flows: FlowState[]): Promise<boolean[]> {
  const { connection, watcher } = runtime;
  const writes = new Map<string, Write>();
  for (const { id, epoch } of flows) writes.set(id, { flow: id, epoch, remove: true, notice: `flow ${flowTag(id)}` });
  const closed: LeaseRow[] = [];
  for (const lease of await connection.store((store) => store.leasesOf([...writes.keys()]))) {
    const body = JSON.parse(lease.body) as LeaseBody;
    if (!isToClose(lease, body)) continue;
    const write = writes.get(lease.flow)!;
    closed.push(lease);
    (write.close ??= []).push(lease.id);
    for (const { key, holder } of body.tickets ?? []) (write.leave ??= []).push({ key, holder });
  }
  const removed = await Promise.all(flows.map(async ({ id }) => (await runtime.send(writes.get(id)!)).is === 'ok'));
  const gone = new Set(flows.filter((_, at) => removed[at]).map(({ id }) => id));
  for (const id of gone) watcher.show(id, null);
  await withdraw(
    runtime,
    closed.filter((lease) => gone.has(lease.flow)),
  );
  return removed;
}

/** Tidies the queue of deleted leases. If this fails, a worker drops the deliveries when it meets them. */
export async function withdraw(runtime: Runtime, leases: LeaseRow[]): Promise<void> {
  const deliveries = new Map<string, { id: string; queue: string; leases: string[] }>();
  for (const { id, delivery, queue, holder } of leases) {
    if (delivery === null || queue === null || holder !== null) continue;
    if (!deliveries.has(delivery)) deliveries.set(delivery, { id: delivery, queue, leases: [] });
    deliveries.get(delivery)!.leases.push(id);
  }
  await Promise.allSettled([
    ...[...deliveries.values()].map((delivery) => runtime.connection.queue((queue) => queue.withdraw(delivery))),
    ...leases.filter(({ queue }) => queue === null).map((lease) => withdrawForeignJob(runtime, lease)),
  ]);
}

/** A worker's chore does this too, but none may be running, and the other system's worker may start at any time. */
async function withdrawForeignJob({ connection }: Runtime, { body }: LeaseRow): Promise<void> {
  const { chore } = JSON.parse(body) as LeaseBody;
  if (chore?.is === 'watch') await (await connection.open()).foreign?.remove(chore.address, chore.id);
}
