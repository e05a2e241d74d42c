/** Choosing flows by id or by filter, and doing one thing to each. */
import { Flags, type Interfaces } from '@oclif/core';
import type { Flow } from '../engine/client/flow.js';
import type { FlowQuery } from '../engine/client/listing.js';
import { FLOW_STATUSES, type FlowStatus } from '../engine/states.js';
import { isGushError } from '../engine/errors.js';
import { report, UsageError } from './failure.js';
import { choicesFlag, momentFlag, several } from './inputs.js';
import { hint, print, printJsonArray } from './output.js';
import type { Session } from './session.js';
import { titleOf } from './views/states.js';

const helpGroup = 'FILTER';

export const filterFlags = {
  status: choicesFlag('status', FLOW_STATUSES, 'Only flows with this status', helpGroup),
  name: Flags.string({ helpGroup, helpValue: 'WORKFLOW', summary: 'Only flows of this workflow.' }),
  since: momentFlag({ helpGroup, summary: 'Only flows created since an ISO time, or 2h ago.' }),
  until: momentFlag({ helpGroup, summary: 'Only flows created before an ISO time, or 7d ago.' }),
  waiting: Flags.boolean({ helpGroup, summary: 'Only flows with a gate that waits for a decision.' }),
};

export const bulkArgs = { id: several('The ids of flows. Or choose them with filters.') };

export const bulkFlags = {
  'dry-run': Flags.boolean({ summary: 'Print which flows are chosen, and change nothing.' }),
  ...filterFlags,
};

export function queryOf(flags: Interfaces.InferredFlags<typeof filterFlags>): FlowQuery {
  const { status, name, since, until, waiting } = flags;
  return { status, name, since, until, waiting };
}

export interface BulkAction {
  verb: string;
  done: string;
  /** The statuses that a filter takes when it names none, so that it passes over what the action would refuse. */
  fits: FlowStatus[];
  act(flow: Flow): Promise<unknown>;
}

async function select(
  session: Session,
  ids: string[] | undefined,
  query: FlowQuery,
  action: BulkAction,
): Promise<Flow[]> {
  const isFiltered = Object.values(query).some((filter) => filter !== undefined);
  if (isFiltered === (ids !== undefined)) {
    throw new UsageError(`Say which flows to ${action.verb}: give either ids, or filters such as --status and --name.`);
  }
  if (!ids) return session.gush.list({ ...query, status: query.status ?? action.fits, limit: Infinity, order: 'asc' });
  // Every id is looked up first, so that a mistyped one changes nothing.
  const flows = await Promise.all(ids.map((id) => session.find(id)));
  return [...new Map(flows.map((flow) => [flow.id, flow])).values()];
}

/** Answers the flows that were changed. One that refuses fails the command, and does not hold up the rest. */
export async function actOnEach(
  session: Session,
  ids: string[] | undefined,
  flags: Interfaces.InferredFlags<typeof bulkFlags>,
  action: BulkAction,
): Promise<Flow[]> {
  const isDry = flags['dry-run'];
  const flows = await select(session, ids, queryOf(flags), action);
  const done: Flow[] = [];
  for (const flow of flows) {
    try {
      if (!isDry) await action.act(flow);
      done.push(flow);
      if (!flags.json) print(`${isDry ? `Would ${action.verb}` : action.done} ${titleOf(flow)}`);
    } catch (error) {
      process.exitCode = report(error);
      if (isGushError(error, 'GUSH_BACKEND')) break;
    }
  }
  if (flags.json) await printJsonArray(done);
  if (flows.length === 0) hint(`No flow to ${action.verb} matches.`);
  return isDry ? [] : done;
}
