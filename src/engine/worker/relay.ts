import type { Chore } from '../rules/model.js';
import { wakeLease } from '../runtime/dormant.js';
import type { Workshop } from './workshop.js';

/** An event that no worker has the relay for is offered ever more rarely, and in the end dropped. */
const UNCLAIMED = { soonest: 250, latest: 60_000, kept: 7 * 86_400_000 };

/** Hands a stored event to its relay. Answers when to try again, if it is left for another worker. */
export async function relayEvent(
  shop: Workshop,
  id: string,
  { to, event }: Chore & { is: 'relay' },
  storedAt: number,
): Promise<number | undefined> {
  const { runtime, choresEnd } = shop;
  const relay = runtime.emitter.relays.find(({ name }) => name === to);
  if (!relay) {
    const age = runtime.now() - storedAt;
    shop.complain(`This worker's settings lack ${to}. Its events wait a week for a worker that has it.`);
    const delay = Math.min(UNCLAIMED.soonest + age * Math.random(), UNCLAIMED.latest);
    return age < UNCLAIMED.kept ? runtime.now() + Math.round(delay) : undefined;
  }
  // Keeps a slow delivery from coming due again, while one whose worker dies soon does.
  const postpone = (): void => void wakeLease(runtime, id, null, runtime.now() + runtime.checkInterval).catch(() => {});
  const timer = setInterval(postpone, runtime.checkInterval / 3);
  try {
    await relay.deliver(id, event, choresEnd.signal);
    return undefined;
  } catch (error) {
    if (choresEnd.signal.aborted) return runtime.now();
    throw error;
  } finally {
    clearInterval(timer);
  }
}
