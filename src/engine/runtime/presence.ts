/** A worker is alive, and keeps its leases, for as long as its entry in the store has not expired. */
import type { WorkerData } from '../data.js';
import type { Runtime } from './runtime.js';

export const PRESENCE = 'worker';

export type Presence = Omit<WorkerData, 'seenAt'> & { lockDuration: number };

export async function readWorkers(runtime: Runtime, ids?: string[]): Promise<WorkerData[]> {
  const entries = await runtime.connection.store((store) => store.readEntries(PRESENCE, ids));
  return entries.map(({ value, expiresAt }) => {
    const { lockDuration, ...worker } = JSON.parse(value) as Presence;
    return { ...worker, seenAt: new Date((expiresAt ?? runtime.now() + lockDuration) - lockDuration).toISOString() };
  });
}

export async function isPresent(runtime: Runtime, id: string): Promise<boolean> {
  return (await readWorkers(runtime, [id])).length > 0;
}

export function serves(worker: WorkerData, queue: string, flowId?: string): boolean {
  return worker.flowId === null ? (worker.queues?.includes(queue) ?? true) : worker.flowId === flowId;
}
