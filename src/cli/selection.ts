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

/** Flows are acted on together, up to this many of them or of their jobs. */
const AT_ONCE = { flows: 100, jobs: 10_000 };

async function* select(
  session: Session,
  ids: string[] | undefined,
  query: FlowQuery,
  action: BulkAction,
): AsyncGenerator<Flow[]> {
  const isFiltered = Object.values(query).some((filter) => filter !== undefined);
  if (isFiltered === (ids !== undefined)) {
    throw new UsageError(`Say which flows to ${action.verb}: give either ids, or filters such as --status and --name.`);
  }
  if (ids) {
    // Every id is looked up first, so that a mistyped one changes nothing.
    const flows = await Promise.all(ids.map((id) => session.find(id)));
    return yield* inGroups([...new Map(flows.map((flow) => [flow.id, flow])).values()]);
  }
  const chosen = { ...query, status: query.status ?? action.fits };
  // The limit keeps it from chasing flows that are made meanwhile.
  const limit = await session.gush.count(chosen);
  for await (const page of session.gush.pages({ ...chosen, limit, order: 'asc' })) yield* inGroups(page);
}

function* inGroups(flows: Flow[]): Generator<Flow[]> {
  for (let from = 0, to = 0; from < flows.length; from = to) {
    for (let jobs = 0; to < flows.length && to - from < AT_ONCE.flows && jobs < AT_ONCE.jobs; to++)
      jobs += flows[to]!.counts.total;
    yield flows.slice(from, to);
  }
}

/** Answers how many flows were changed, and the first. One that refuses fails the command, but not the rest. */
export async function actOnEach(
  session: Session,
  ids: string[] | undefined,
  flags: Interfaces.InferredFlags<typeof bulkFlags>,
  action: BulkAction,
): Promise<{ count: number; first: Flow | undefined }> {
  const isDry = flags['dry-run'];
  const forJson: Flow[] = [];
  let [chosen, count, isCutOff] = [0, 0, false];
  let first: Flow | undefined;
  for await (const flows of select(session, ids, queryOf(flags), action)) {
    const results = await Promise.allSettled(flows.map(async (flow) => isDry || action.act(flow)));
    chosen += flows.length;
    flows.forEach((flow, at) => {
      const result = results[at]!;
      if (result.status === 'rejected') {
        if (!isCutOff) process.exitCode = report(result.reason);
        return void (isCutOff ||= isGushError(result.reason, 'GUSH_BACKEND'));
      }
      count++;
      first ??= flow;
      if (flags.json) forJson.push(flow);
      else print(`${isDry ? `Would ${action.verb}` : action.done} ${titleOf(flow)}`);
    });
    if (isCutOff) break;
  }
  if (flags.json) await printJsonArray(forJson);
  if (chosen === 0) hint(`No flow to ${action.verb} matches.`);
  return isDry ? { count: 0, first: undefined } : { count, first };
}
