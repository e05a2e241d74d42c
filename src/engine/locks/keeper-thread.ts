/** Renews the locks of one `Gush`. Each holder finds out for itself whether its lock was lost. */
import { parentPort, workerData } from 'node:worker_threads';
import { Connection } from '../runtime/connection.js';
import type { SidecarData } from '../runtime/sidecar.js';
import { isStuck } from '../runtime/stuck.js';
import { after } from '../timing.js';
import type { Errand, Renewal } from './keeper.js';

const { target, options, stuckAt } = workerData as SidecarData;
const connection = new Connection(() => ({ target, options }));
/** By the lock's name, what cancels its next renewal. */
const timers = new Map<string, () => void>();

function renewLater(renewal: Renewal): void {
  const renew = (): void => {
    renewLater(renewal);
    if (!isStuck(stuckAt)) connection.store((store) => store.putEntry(renewal)).catch(() => {});
  };
  timers.set(renewal.key, after(renewal.ttl / 3, renew));
}

parentPort!.on('message', (errand: Errand | null) => {
  if (errand === null) return void connection.close().finally(() => process.exit());
  if (errand.is === 'keep') return renewLater(errand.renewal);
  timers.get(errand.key)?.();
  timers.delete(errand.key);
});

// If this fails, each renewal tries again.
await connection.open().catch(() => {});
parentPort!.postMessage('ready');
