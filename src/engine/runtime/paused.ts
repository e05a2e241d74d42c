import type { Runtime } from './runtime.js';

/** The entries of this kind name the paused queues, which lets a reader list them without loading the queue's driver. */
export const PAUSED = 'paused';

export async function readPaused(runtime: Runtime): Promise<Set<string>> {
  const entries = await runtime.connection.store((store) => store.readEntries(PAUSED));
  return new Set(entries.map(({ key }) => key));
}
