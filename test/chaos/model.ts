/** What a plan must come to, worked out one job after another with none of the engine's code. */
import { isDeepStrictEqual } from 'node:util';
import type { FlowData, JobData } from 'gush';
import { digest, pluck } from './digest.js';
import type { Plan, PlanNode } from './plans.ts';

interface Expected {
  node: PlanNode;
  state: 'succeeded' | 'failed' | 'blocked';
  output: unknown;
  /** The jobs whose outputs it is given. */
  inputs: string[];
  /** For a map or sub-workflow, the jobs whose outputs make up its own. */
  parts?: string[] | string;
}

type Model = Map<string, Expected>;

export const APPROVAL = { value: 'approved', nonce: 'approved' };

/** `lost` names the jobs that faults have taken three workers from, which fail whatever their plan. */
function predict(model: Model, plan: Plan, prefix: string, lost: Set<string>) {
  for (const node of plan) {
    const name = prefix + node.name;
    const inputs = node.after.map((parent) => prefix + parent);
    const isBlocked = node.options.when !== 'always' && inputs.some((one) => model.get(one)!.state !== 'succeeded');
    const { params = {}, retries = 0 } = node.options;
    const end = (job: string, succeeds: boolean, output: unknown, parts?: Expected['parts']) => {
      const state = isBlocked ? 'blocked' : succeeds && !lost.has(job) ? 'succeeded' : 'failed';
      model.set(job, { node, state, output: state === 'succeeded' ? output : null, inputs, parts });
    };
    const run = (job: string) => {
      const outputs = inputs.map((input) => model.get(input)!.output);
      end(job, (params.fails ?? 0) <= retries && !params.kills, { value: digest(job, pluck(outputs, 'value')) });
    };
    const hasFailedInside = () =>
      [...model].some(([job, { state }]) => job.startsWith(`${name}/`) && state === 'failed');
    if (isBlocked || lost.has(name)) end(name, false, null);
    else if (node.kind === 'gate') end(name, true, APPROVAL);
    else if (node.kind === 'workflow') {
      predict(model, node.inner!, `${name}/`, lost);
      end(name, !hasFailedInside(), model.get(`${name}/end`)!.output, `${name}/end`);
    } else if (node.kind === 'map') {
      const items = Array.from({ length: node.items! }, (_, at) => `${name}/${at}`);
      items.forEach(run);
      const outputs = items.map((item) => model.get(item)!.output);
      end(name, !hasFailedInside(), outputs, items);
    } else run(name);
  }
}

/** Every way in which an ended flow departs from its plan. `wasRaced` if operators may have reset its jobs. */
export function* departures(plan: Plan, flow: FlowData, list: JobData[], wasRaced: boolean): Generator<string> {
  const jobs = new Map(list.map((job) => [job.name, job]));
  const lost = new Set(
    list
      .filter((job) => job.error?.name === 'WorkerLost' && job.history.filter(isLoss).length >= 2)
      .map(({ name }) => name),
  );
  const model: Model = new Map();
  predict(model, plan, '', lost);
  const hasFailed = [...model.values()].some(({ state }) => state === 'failed');
  const isUndoing = hasFailed && plan.some(({ isUndone }) => isUndone);
  const isUndoLost = [...lost].some((name) => name.endsWith(':undo'));
  const status = isUndoing && !isUndoLost ? 'compensated' : hasFailed ? 'failed' : 'finished';
  if (flow.status !== status) yield `it is ${flow.status}, not ${status} (${flow.error?.job}: ${flow.error?.message})`;
  if (!hasFailed && !isDeepStrictEqual(flow.output, jobs.get('end')?.output)) yield "its output is not its last job's";
  if (jobs.size !== list.length) yield 'two of its jobs have one name';

  const counts: Record<string, number> = { total: list.length };
  for (const { state } of list) counts[state] = (counts[state] ?? 0) + 1;
  if (!isDeepStrictEqual(flow.counts, counts))
    yield `it counts ${JSON.stringify(flow.counts)} of ${JSON.stringify(counts)}`;

  for (const { name, kind } of list)
    if (!model.has(name) && !(isUndoing && kind === 'undo')) yield `${name} is unplanned`;
  for (const [name, expected] of model) {
    const job = jobs.get(name);
    // How far a saga gets before its failure halts it is up to timing.
    if (isUndoing && (job === undefined ? name.includes('/') : job.state === 'cancelled')) continue;
    if (job?.state !== expected.state) yield `${name} is ${job?.state ?? 'missing'}, not ${expected.state}`;
    else if (job.state === 'succeeded') yield* outputDepartures(job, expected, jobs, wasRaced);
  }
  if (isUndoing && !isUndoLost) yield* undoDepartures(model, jobs);
}

export const isLoss = ({ outcome }: JobData['history'][number]) => outcome === 'lost';

function* outputDepartures(job: JobData, expected: Expected, jobs: Map<string, JobData>, wasRaced: boolean) {
  const { name, attempts } = job;
  const { node, inputs, parts } = expected;
  const outputOf = (other: string) => jobs.get(other)?.output;
  if (!isDeepStrictEqual(pluck([job.output], 'value'), pluck([expected.output], 'value')))
    yield `${name} has a wrong output`;
  if (parts !== undefined) {
    const gathered = Array.isArray(parts) ? parts.map(outputOf) : outputOf(parts);
    if (!isDeepStrictEqual(job.output, gathered)) yield `${name} has gathered other results than those stored`;
  } else if (node.kind !== 'gate') {
    if ((job.output as any).saw !== digest(pluck(inputs.map(outputOf), 'nonce')))
      yield `${name} got other results than those stored`;
    const planned = 1 + (node.options.params?.fails ?? 0);
    if (!wasRaced && !node.options.timeout && attempts !== planned)
      yield `${name} took ${attempts} attempts, not ${planned}`;
  }
}

function* undoDepartures(model: Model, jobs: Map<string, JobData>) {
  const undoOf = (name: string) => jobs.get(`${name}:undo`)?.output as any;
  for (const [name, { node, inputs, parts }] of model) {
    const job = jobs.get(name);
    const undo = undoOf(name);
    const isOwed = node.isUndone === true && parts === undefined && job?.state === 'succeeded';
    if (isOwed !== Boolean(undo)) yield `${name} is ${job?.state}, and was ${undo ? '' : 'not '}undone`;
    if (!isOwed || !undo) continue;
    if (undo.saw !== digest(pluck([job.output], 'nonce'))) yield `${name} was undone with another result than its own`;
    for (const parent of inputs.flatMap((input) => model.get(input)!.parts ?? input)) {
      if (undoOf(parent)?.from < undo.to) yield `${parent} was undone before its child ${name}`;
    }
  }
}
