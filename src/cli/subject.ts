import type { Flow } from '../engine/client/flow.js';
import { isGushError } from '../engine/errors.js';
import { UsageError } from './failure.js';
import type { Session } from './session.js';

/** For `WORKFLOW|ID`: the flow, or undefined for a workflow's name. `inputs` are what only a workflow takes. */
export async function flowNamed(session: Session, word: string, inputs: unknown[]): Promise<Flow | undefined> {
  const { registry } = session.gush.runtime;
  if (registry.get(word)) return undefined;
  const flow = await session.find(word).catch((error: unknown) => {
    if (!isGushError(error, 'GUSH_FLOW_NOT_FOUND') || /^[0-9a-f-]+$/.test(word)) throw error;
    session.needClasses();
    return undefined;
  });
  if (flow && inputs.some((input) => input !== undefined)) {
    throw new UsageError(`${word} is a flow that exists already, so it takes no arguments or flags of create.`);
  }
  return flow;
}
