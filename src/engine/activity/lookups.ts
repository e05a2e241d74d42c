/** Two small reads that only a live view needs. */
import { Flow } from '../client/flow.js';
import { toFlowState } from '../rules/model.js';
import type { Runtime } from '../runtime/runtime.js';

/** Flows whose id begins with a text, in the order of their ids. */
export async function flowsByPrefix(runtime: Runtime, prefix: string, limit: number): Promise<Flow[]> {
  const ids = await runtime.connection.store((store) => store.matchFlows(prefix, limit));
  const rows = await Promise.all(ids.map((id) => runtime.connection.readFlow(id)));
  return rows.flatMap((row) => (row ? new Flow(runtime, toFlowState(row)) : []));
}

export function isReachable(runtime: Runtime): Promise<boolean> {
  return runtime.connection
    .store((store) => store.now())
    .then(
      () => true,
      () => false,
    );
}
