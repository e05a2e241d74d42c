/** What the commands that set a flow going share. */
import { Flags } from '@oclif/core';
import type { Flow } from '../engine/client/flow.js';
import { awaitEnd } from './follow.js';
import { warnIfUnserved } from './hints.js';
import { durationFlag } from './inputs.js';
import { hint, print, printJson } from './output.js';
import type { Session } from './session.js';

export const waitFlags = {
  wait: Flags.boolean({ char: 'w', summary: 'Follow the flow to its end, and exit with 1 unless it finishes.' }),
  timeout: durationFlag({ dependsOn: ['wait'], summary: 'With --wait, give up after this long. The flow goes on.' }),
};

interface Waiting {
  wait?: boolean;
  timeout?: string | undefined;
}

/** Prints the result of a command that changed a flow, then waits for the flow if it was asked to. */
export async function announce(
  session: Session,
  flow: Flow,
  result: string,
  { wait, timeout }: Waiting = {},
): Promise<void> {
  if (!session.flags.json) print(result);
  else if (!wait) printJson(flow);
  await warnIfUnserved(session, flow);
  // An id stays the only thing on standard output, for a script to capture.
  if (wait) await awaitEnd(session, flow, timeout, { toStderr: result === flow.id });
}

export function tellIfExisting(flow: Flow): void {
  if (!flow.created) hint(`A flow with this id exists already, and is ${flow.status}.`);
}

/** `announce` for a flow that was just asked for, whose result is its id. */
export async function announceNew(session: Session, flow: Flow, waiting?: Waiting): Promise<void> {
  tellIfExisting(flow);
  await announce(session, flow, flow.id, waiting);
}
