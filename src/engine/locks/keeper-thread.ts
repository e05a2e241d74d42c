/** Renews the locks of one `Gush`. Each holder finds out for itself whether its lock was lost. */
import { parentPort, workerData } from 'node:worker_threads';
import { Connection } from '../runtime/connection.js';
import type { Runtime } from '../runtime/runtime.js';
import { after } from '../timing.js';
import type { Errand } from './keeper.js';

const { target, options } = workerData as ReturnType<Runtime['locate']>;
const connection = new Connection(() => ({ target, options: { ...options, poolSize: 1 } }));
/** By the lock's name, what cancels its next renewal. */
const timers = new Map<string, () => void>();

function renewLater(renewal: Extract<Errand, object>): void {
  const renew = (): void => {
    renewLater(renewal);
    connection.store((store) => store.putEntry(renewal)).catch(() => {});
  };
  timers.set(renewal.key, after(renewal.ttl / 3, renew));
}

parentPort!.on('message', (errand: Errand) => {
  if (errand === null) return void connection.close().finally(() => process.exit());
  if (typeof errand !== 'string') return renewLater(errand);
  timers.get(errand)?.();
  timers.delete(errand);
});

// If this fails, each renewal tries again.
await connection.open().catch(() => {});
parentPort!.postMessage('ready');
