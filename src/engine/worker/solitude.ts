/** A job that has lost two workers runs with no other beside it, so that a third loss is surely its own doing. */
import { POLL_INTERVAL } from '../runtime/committer.js';
import { readWorkers, serves } from '../runtime/presence.js';
import { within } from '../timing.js';
import type { Holding } from './holding.js';
import type { Workshop } from './workshop.js';

/** Waits for the worker's other jobs to end. Answers false if the lease had better go to another worker. */
export async function awaitSolitude(shop: Workshop, holding: Holding): Promise<boolean> {
  const turn = shop.slots.takeAlone(holding.slots);
  holding.slots = 0;
  while (!(await within(POLL_INTERVAL / 2, turn.granted))) {
    const shouldLeave = shop.isClosing || (await hasIdlePeer(shop, holding.route.queue));
    if (shouldLeave && turn.withdraw()) return false;
  }
  holding.slots = 1;
  return true;
}

async function hasIdlePeer({ runtime, remit, id }: Workshop, queue: string): Promise<boolean> {
  if (remit.flowId !== null) return false;
  const workers = await readWorkers(runtime).catch(() => []);
  return workers.some(
    (peer) =>
      peer.id !== id &&
      peer.running.length === 0 &&
      serves(peer, queue) &&
      runtime.registry.names.every((name) => peer.classes.includes(name)),
  );
}
