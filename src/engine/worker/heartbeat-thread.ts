/** Renews one worker's presence. A message is its new description, or null to leave. */
import { parentPort, workerData } from 'node:worker_threads';
import { openBackend } from '../../backends/open.js';
import type { Backend } from '../backend.js';
import { PRESENCE } from '../runtime/presence.js';
import { Bell } from '../runtime/timing.js';
import type { HeartbeatData } from './heartbeat.js';

const { target, options, id, stuckAt } = workerData as HeartbeatData;
const { lockDuration } = options;
const bell = new Bell();
let presence: string | null = (workerData as HeartbeatData).presence;
let backend: Backend | undefined;

parentPort!.on('message', (update: string | null) => {
  presence = update;
  bell.ring();
});

async function beat(value: string | null): Promise<boolean> {
  try {
    backend ??= await openBackend(target, { ...options, poolSize: 1 });
    return await backend.store.putEntry({ kind: PRESENCE, key: id, value, ttl: lockDuration });
  } catch {
    // The worker's own connection reports the outage.
    return false;
  }
}

for (let hasBeaten = false; presence !== null;) {
  const isPresent = Date.now() < stuckAt[0]! && (await beat(presence));
  if (isPresent && !hasBeaten) parentPort!.postMessage((hasBeaten = true));
  await bell.wait(isPresent ? lockDuration / 4 : Math.min(lockDuration / 10, 250));
}
await beat(null);
await backend?.close();
process.exit();
