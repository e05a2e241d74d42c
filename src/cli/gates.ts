/** What `approve` and `reject` share. */
import { Flags, type Interfaces } from '@oclif/core';
import { flowId, jsonFlag, required } from './inputs.js';
import type { Session } from './session.js';
import { announce } from './starting.js';
import { clean } from './text.js';
import { titleOf } from './views/states.js';

export const gateArgs = { id: flowId(), gate: required('The name of the gate.') };

export const gateFlags = {
  data: jsonFlag({ summary: "Kept with the decision. For an approval, it is the gate's output." }),
  reason: Flags.string({ helpValue: 'TEXT', summary: 'Why.' }),
  by: Flags.string({ helpValue: 'NAME', summary: 'Who decides. The default is user@host.' }),
};

export async function decide(
  session: Session,
  verdict: 'approve' | 'reject',
  { id, gate }: Interfaces.InferredArgs<typeof gateArgs>,
  { data, reason, by }: Interfaces.InferredFlags<typeof gateFlags>,
): Promise<void> {
  const flow = await session.find(id);
  await flow[verdict](gate, { data: data?.value, reason, by });
  await announce(
    session,
    flow,
    `${verdict === 'approve' ? 'Approved' : 'Rejected'} ${clean(gate)} of ${titleOf(flow)}`,
  );
}
