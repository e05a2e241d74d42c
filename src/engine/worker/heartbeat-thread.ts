/**
 * Renews one worker's presence. A message to it is the new description, or null to leave. A message from it says that
 * the worker is present, after a time in which it may not have been.
 */
import { parentPort, workerData } from 'node:worker_threads';
import { openBackend } from '../../backends/open.js';
import type { Backend } from '../backend.js';
import { PRESENCE } from '../runtime/presence.js';
import type { SidecarData } from '../runtime/sidecar.js';
import { isStuck, monotonic } from '../runtime/stuck.js';
import { Bell } from '../timing.js';
import type { HeartbeatData } from './heartbeat.js';
import { Pulse } from './pulse.js';

const { target, options, stuckAt, id, cells } = workerData as SidecarData & HeartbeatData;
const { lockDuration } = options;
const pulse = new Pulse(lockDuration, cells);
const bell = new Bell();
let presence: string | null = (workerData as HeartbeatData).presence;
let backend: Backend | undefined;

parentPort!.on('message', (update: string | null) => {
  presence = update;
  bell.ring();
});

async function beat(value: string | null): Promise<boolean> {
  try {
    backend ??= await openBackend(target, options);
    return await backend.store.putEntry({ kind: PRESENCE, key: id, value, ttl: lockDuration });
  } catch {
    // The worker's own connection reports the outage.
    return false;
  }
}

for (let announcements = 1; presence !== null;) {
  const sentAt = monotonic();
  const isPresent = !isStuck(stuckAt) && (await beat(presence));
  if (!isPresent) pulse.falter();
  // Twice, since a peer that saw the lapse may take the leases a moment after it is over.
  else if (pulse.beat(sentAt)) announcements = 2;
  if (isPresent && announcements-- > 0) parentPort!.postMessage(true);
  await bell.wait(isPresent ? lockDuration / 4 : Math.min(lockDuration / 10, 250));
}
await beat(null);
await backend?.close();
process.exit();
