import { POLL_INTERVAL } from './committer.js';
import type { Runtime } from './runtime.js';

/** Sets when a dormant lease or a chore comes due. One that is on offer, claimed or gone is left as it is. */
export async function wakeLease(runtime: Runtime, id: string, holder: string | null, at?: number): Promise<void> {
  const checkAt = at ?? runtime.now();
  const from = { token: null, delivery: null };
  const [isSet] = await runtime.connection.store((store) =>
    store.amendLeases([{ id, from, to: { ...from, holder, checkAt } }]),
  );
  if (isSet && checkAt < runtime.now() + POLL_INTERVAL) runtime.notices.tell('due');
}
