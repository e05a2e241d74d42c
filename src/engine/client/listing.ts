/** Finding, listing and expiring flows. */
import type { FlowFilter } from '../backend.js';
import { type AnyClass, isRunnableClass, storedName } from '../definition/classes.js';
import { FlowNotFoundError } from '../errors.js';
import { type FlowState, toFlowState } from '../rules/model.js';
import { flowNotFound, readFlow } from '../runtime/operate.js';
import { removeFlows } from '../runtime/remove.js';
import type { Runtime } from '../runtime/runtime.js';
import { FLOW_STATUSES, type FlowStatus } from '../states.js';
import * as check from '../values/check.js';
import { parseDuration } from '../values/duration.js';
import { nearest } from '../values/suggest.js';
import { scanJobs } from './jobs.js';

export interface FlowQuery {
  status?: FlowStatus | readonly FlowStatus[] | undefined;
  /** The class of a workflow or single job, or its stored name. */
  name?: string | AnyClass | undefined;
  /** Bounds on the time of creation: a time, or a duration that counts back from now. */
  since?: Date | string | undefined;
  until?: Date | string | undefined;
  /** Only flows with a gate that waits for a decision. */
  waiting?: boolean | undefined;
}

export interface ListOptions extends FlowQuery {
  offset?: number | undefined;
  /** 100 by default. */
  limit?: number | undefined;
  /** By time of creation; `desc`, the newest first, by default. */
  order?: 'asc' | 'desc' | undefined;
}

const QUERY_OPTIONS = ['status', 'name', 'since', 'until', 'waiting'];
const PAGE = 500;
/** A shorter word is within a typo of the beginning of almost any id. */
const SHORTEST_GUESSED = 4;
const GENERATED_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** In milliseconds since 1970. */
export function parseMoment(value: unknown, what: string, now: number): number {
  const isDuration = typeof value === 'string' && /^[\d.]+[a-z]/.test(value);
  return isDuration
    ? now - parseDuration(value, what)
    : check.checkTime(value, `${what}, if not a duration such as '2h',`);
}

async function filterOf(runtime: Runtime, { status, name: given, since, until }: FlowQuery): Promise<FlowFilter> {
  const statuses =
    status === undefined ? undefined : [status].flat().map((one) => check.checkChoice(one, 'A status', FLOW_STATUSES));
  const name = isRunnableClass(given) ? storedName(given) : given;
  if (name !== undefined) check.checkName(name, 'name');
  await runtime.connection.open();
  const position = (moment: unknown, what: string): number | undefined =>
    moment === undefined ? undefined : parseMoment(moment, what, runtime.now()) * 1000;
  return { statuses, name, since: position(since, 'since'), until: position(until, 'until') };
}

/** Newest first. */
async function withOpenGates(
  runtime: Runtime,
  { statuses, name, since = 0, until = Infinity }: FlowFilter,
): Promise<FlowState[]> {
  const ids = new Set<string>();
  for await (const page of scanJobs(runtime, { states: ['waiting'], class: 'Gate' })) {
    for (const { flow, job } of page) if ((JSON.parse(job.spec) as { kind?: string }).kind === 'gate') ids.add(flow);
  }
  const rows = await Promise.all([...ids].map((id) => runtime.connection.readFlow(id)));
  return rows
    .flatMap((row) => (row ? toFlowState(row) : []))
    .filter((flow) => (statuses?.includes(flow.status) ?? true) && flow.name === (name ?? flow.name))
    .filter(({ position }) => position >= since && position < until);
}

export async function listFlows(runtime: Runtime, options: ListOptions): Promise<FlowState[]> {
  const pages: FlowState[][] = [];
  for await (const page of flowPages(runtime, options)) pages.push(page);
  return pages.flat();
}

/** The caller may change or delete the flows of a page before it asks for the next. */
export async function* flowPages(runtime: Runtime, options: ListOptions): AsyncGenerator<FlowState[]> {
  check.checkOptions(options, [...QUERY_OPTIONS, 'offset', 'limit', 'order'], 'list()');
  const offset = check.checkInteger(options.offset ?? 0, 'offset', 0);
  const limit = options.limit === Infinity ? Infinity : check.checkInteger(options.limit ?? 100, 'limit', 0);
  const order = check.checkChoice(options.order ?? 'desc', 'order', ['asc', 'desc']);
  const filter = await filterOf(runtime, options);
  if (options.waiting) {
    const flows = await withOpenGates(runtime, filter);
    return yield (order === 'asc' ? flows.reverse() : flows).slice(offset, offset + limit);
  }
  // Later pages go by position, so that flows which come and go meanwhile shift nothing. Those at the last position
  // are skipped by their number, and so are held back until the pages have moved past them.
  const held = new Map<string, FlowState>();
  for (let skip = offset, bounds = filter, given = 0; given + held.size < limit;) {
    const page = { offset: skip, limit: Math.min(PAGE, limit - given - held.size), order };
    const rows = await runtime.connection.store((store) => store.listFlows(bounds, page));
    for (const row of rows) held.set(row.id, toFlowState(row));
    if (rows.length < page.limit) break;
    const { position } = rows.at(-1)!;
    const ties = rows.filter((row) => row.position === position).length;
    skip = ties === rows.length ? skip + ties : ties;
    if (ties === rows.length) continue;
    bounds = order === 'asc' ? { ...filter, since: position } : { ...filter, until: position + 1 };
    const passed = [...held.values()].filter((flow) => flow.position !== position);
    for (const { id } of passed) held.delete(id);
    given += passed.length;
    yield passed;
  }
  yield [...held.values()];
}

export async function countFlows(runtime: Runtime, query: FlowQuery): Promise<number> {
  check.checkOptions(query, QUERY_OPTIONS, 'count()');
  const filter = await filterOf(runtime, query);
  return query.waiting
    ? (await withOpenGates(runtime, filter)).length
    : runtime.connection.store((store) => store.countFlows(filter));
}

/** An exact id wins; else a generated id that begins with it, if there is just one. */
export async function findByPrefix(runtime: Runtime, id: string): Promise<FlowState> {
  const row = await runtime.connection.readFlow(id);
  if (row) return toFlowState(row);
  const matches = await runtime.connection.store((store) => store.matchFlows(id, PAGE));
  const generated = matches.filter((match) => GENERATED_ID.test(match));
  if (generated.length === 1) return readFlow(runtime, generated[0]!);
  if (generated.length > 1) {
    throw new FlowNotFoundError(
      `"${id}" is ambiguous: several ids begin with it (${generated.slice(0, 3).join(', ')}). Give more of it.`,
    );
  }
  const recent = (await listFlows(runtime, {})).map((flow) => flow.id);
  const beginnings = id.length < SHORTEST_GUESSED ? [] : recent.map((other) => other.slice(0, id.length + 1));
  const shortened = nearest(id, beginnings);
  const near = matches[0] ?? nearest(id, recent) ?? (shortened && recent.find((other) => other.startsWith(shortened)));
  throw flowNotFound(id, near ? ` Did you mean "${near}"?` : ' "gush list" shows the flows that there are.');
}

/** Answers how many flows were deleted or, with `dryRun`, would be. */
export async function expireFlows(
  runtime: Runtime,
  dryRun: boolean,
  onFlow?: (flow: FlowState) => void,
): Promise<number> {
  let count = 0;
  for (let passed = 0; ;) {
    const offset = passed;
    const flows = (await runtime.connection.store((store) => store.expiredFlows(offset, PAGE))).map(toFlowState);
    if (flows.length === 0) return count;
    // A flow that was started or retried meanwhile has a new epoch, and is left alone.
    const removed = dryRun ? undefined : await removeFlows(runtime, flows);
    const gone = flows.filter((_, at) => removed?.[at] ?? true);
    gone.forEach((flow) => onFlow?.(flow));
    count += gone.length;
    if (dryRun) passed += flows.length;
  }
}
