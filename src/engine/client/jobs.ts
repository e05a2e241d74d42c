/** Reading the jobs of one flow. */
import type { JobFilter, JobRow, JobScan } from '../backend.js';
import type { JobData, LogLine } from '../data.js';
import { Graph } from '../graph.js';
import type { StoredLine } from '../job/journal.js';
import { type FlowState, needsLease, type Node } from '../rules/model.js';
import { toNode } from '../rules/rows.js';
import { noSuchJob } from '../rules/repair/repair.js';
import { readFlow } from '../runtime/operate.js';
import { readPaused } from '../runtime/paused.js';
import { readWorkers } from '../runtime/presence.js';
import type { Runtime } from '../runtime/runtime.js';
import { FlowView, Outdated } from '../runtime/view.js';
import { JOB_STATES, type JobState } from '../states.js';
import { checkChoice, checkInteger, checkName, checkOptions } from '../values/check.js';
import { iso } from '../values/time.js';
import { Describer, Family, relativesOf } from './describe.js';

export interface JobsOptions {
  state?: JobState | readonly JobState[];
  offset?: number;
  limit?: number;
}

const SCAN_PAGE = 1000;
const LOGS_PER_READ = 50;
const isVisible = (node: Node): boolean => node.class !== '';

export function checkStates(given: unknown): JobState[] | undefined {
  return given === undefined ? undefined : [given].flat().map((state) => checkChoice(state, 'A job state', JOB_STATES));
}

export async function* scanJobs(
  runtime: Runtime,
  filter: JobFilter,
  page = SCAN_PAGE,
): AsyncGenerator<{ flow: string; job: JobRow }[]> {
  let cursor: string | null = null;
  do {
    const from: string | null = cursor;
    const scan: JobScan = await runtime.connection.store((store) => store.scanJobs(filter, from, page));
    cursor = scan.cursor;
    yield scan.jobs;
  } while (cursor !== null);
}

/** Reads a flow and all its jobs, again if a repair changes their number meanwhile. */
async function readWhole(
  runtime: Runtime,
  { id, meta }: FlowState,
  outputs: boolean,
): Promise<{ view: FlowView; nodes: Node[] }> {
  for (let tries = 1; ; tries++) {
    const view = new FlowView(runtime, await readFlow(runtime, id, meta.uid));
    try {
      return { view, nodes: await view.readAll(outputs) };
    } catch (error) {
      if (!(error instanceof Outdated) || tries === 5) throw error;
    }
  }
}

async function describeAll(
  runtime: Runtime,
  { flow, codec }: FlowView,
  nodes: Node[],
  family: Family,
): Promise<JobData[]> {
  const waiting = flow.status === 'stopped' ? [] : nodes.filter(needsLease);
  const [workers, pausedQueues] =
    waiting.length > 0
      ? await Promise.all([readWorkers(runtime), readPaused(runtime)])
      : [undefined, new Set<string>()];
  const describer = new Describer({ flow, codec, family, workers, pausedQueues, now: runtime.now() });
  return nodes.map((node) => describer.describe(node));
}

/** Describes a few jobs without reading the whole flow. */
export async function describeByIndex(
  runtime: Runtime,
  flow: FlowState,
  indexes: number[],
  mostParents = Infinity,
): Promise<Map<number, JobData>> {
  const view = new FlowView(runtime, flow);
  const nodes = await view.read(indexes, true);
  const known = new Map(nodes.map((node) => [node.index, node]));
  for (let asking = nodes; asking.length > 0;) {
    const lacking = [...new Set(asking.flatMap((node) => relativesOf(node, mostParents)))].filter(
      (index) => !known.has(index),
    );
    const undone = new Set(asking.map((node) => node.spec.undoes));
    const found = await view.read(lacking, false);
    for (const node of found) known.set(node.index, node);
    asking = found.filter((node) => !isVisible(node) || undone.has(node.index));
  }
  const family = new Family(known.values(), mostParents);
  const pipes = nodes.flatMap((node) => (family.get(node.spec.undoes) ?? node).spec.pipes ?? []);
  const piped = new Set([...new Set(pipes.map(({ jobs }) => family.among(jobs).nodes))].flat());
  const unread = [...piped].filter(({ output }) => output === undefined).map(({ index }) => index);
  for (const node of await view.read(unread, true)) Object.assign(known.get(node.index)!, node);
  const jobs = await describeAll(runtime, view, nodes, family);
  return new Map(nodes.map(({ index }, at) => [index, jobs[at]!]));
}

async function describeSome(
  runtime: Runtime,
  flow: FlowState,
  indexes: number[],
  mostParents?: number,
): Promise<JobData[]> {
  return [...(await describeByIndex(runtime, flow, indexes, mostParents)).values()];
}

export async function readJobs(
  runtime: Runtime,
  flow: FlowState,
  options: JobsOptions,
  mostParents?: number,
): Promise<JobData[]> {
  checkOptions(options, ['state', 'offset', 'limit'], 'jobs()');
  const states = checkStates(options.state);
  const offset = checkInteger(options.offset ?? 0, 'offset', 0);
  const end = options.limit === undefined ? Infinity : offset + checkInteger(options.limit, 'limit', 0);
  if (!states && offset === 0 && end === Infinity) {
    const { view, nodes } = await readWhole(runtime, flow, true);
    return describeAll(runtime, view, nodes.filter(isVisible), new Family(nodes));
  }
  const current = await readFlow(runtime, flow.id, flow.meta.uid);
  const indexes: number[] = [];
  for await (const page of scanJobs(runtime, { flow: flow.id, states }, Math.max(1, Math.min(end, SCAN_PAGE)))) {
    if (indexes.push(...page.map(({ job }) => job.index)) >= end) break;
  }
  return describeSome(runtime, current, indexes.slice(offset, end), mostParents);
}

async function findNode(runtime: Runtime, flow: FlowState, name: string): Promise<Node> {
  for await (const [found] of scanJobs(runtime, { flow: flow.id, name: checkName(name, "A job's name") }, 1)) {
    if (found) return toNode(found.job);
  }
  const { value: some = [] } = (await scanJobs(runtime, { flow: flow.id }).next()) as { value?: { job: JobRow }[] };
  throw noSuchJob(
    flow,
    name,
    some.map(({ job }) => job),
  );
}

export async function readJob(
  runtime: Runtime,
  { id, meta }: FlowState,
  name: string,
  mostParents?: number,
): Promise<JobData> {
  const flow = await readFlow(runtime, id, meta.uid);
  const [job] = await describeSome(runtime, flow, [(await findNode(runtime, flow, name)).index], mostParents);
  if (job) return job;
  throw noSuchJob(flow, name, []);
}

export async function readGraph(runtime: Runtime, flow: FlowState): Promise<Graph> {
  const { nodes } = await readWhole(runtime, flow, false);
  const family = new Family(nodes);
  return new Graph(
    flow.name,
    flow.id,
    nodes.filter(isVisible).map((node) => family.outline(node)),
  );
}

export interface LogsOptions {
  job?: string | undefined;
  /** The last line that the caller has of each job, by name. Only later ones are given. */
  after?: ReadonlyMap<string, number>;
}

export async function readLogs(runtime: Runtime, flow: FlowState, { job, after }: LogsOptions): Promise<LogLine[]> {
  const nodes =
    job === undefined ? (await readWhole(runtime, flow, false)).nodes : [await findNode(runtime, flow, job)];
  const seen = ({ name }: Node): number => after?.get(name) ?? 0;
  const logging = nodes.filter((node) => (node.record.logged ?? 0) > seen(node));
  const codec = runtime.codecFor(flow.meta.uid, flow.name);
  const lines: LogLine[] = [];
  for (let at = 0; at < logging.length; at += LOGS_PER_READ) {
    const chunk = logging.slice(at, at + LOGS_PER_READ);
    const logs = await runtime.connection.store((store) =>
      store.readLogs(
        flow.id,
        chunk.map(({ index }) => index),
      ),
    );
    chunk.forEach((node, offset) => {
      const stored = logs[offset] ? codec.decode<StoredLine[]>(logs[offset], node.name, 'log') : [];
      for (const [line, time, attempt, text] of stored)
        if (line > seen(node)) lines.push({ job: node.name, line, at: iso(time), attempt, text });
    });
  }
  return lines.sort((a, b) => (a.at < b.at ? -1 : Number(a.at > b.at)));
}
