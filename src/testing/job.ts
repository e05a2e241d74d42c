import { isRunnableClass, type AnyClass, storedName } from '../engine/definition/classes.js';
import type { JobClass } from '../engine/definition/job.js';
import type * as T from '../engine/definition/types.js';
import { GushError } from '../engine/errors.js';
import type { Host } from '../engine/job/context.js';
import { Execution } from '../engine/job/execute.js';
import type { Outcome } from '../engine/rules/conclude.js';
import type { Node } from '../engine/rules/model.js';
import { prepare } from '../engine/runtime/create.js';
import { jobRecipe } from '../engine/runtime/recipes.js';
import { ResourceScope } from '../engine/runtime/resources.js';
import type { JobState } from '../engine/states.js';
import { checkInteger, checkObject, checkOptions } from '../engine/values/check.js';
import type { Codec } from '../engine/values/serializer.js';
import { type Setup, testGush } from './setup.js';

export interface ParentSetup {
  class: AnyClass | string;
  /** The class's name by default. */
  name?: string;
  output?: unknown;
  /** `succeeded` by default, or `failed` with an `error`. */
  state?: JobState;
  error?: unknown;
}

export type JobSetup<J extends JobClass> = Setup &
  T.ParamsOption<T.ParamsOf<J>> & {
    item?: InstanceType<J>['~types']['item'];
    index?: number;
    /** Outputs by the parent's name, which is also its class (`Fetch-2` is a `Fetch`); or each parent in full. */
    parents?: Record<string, unknown> | readonly ParentSetup[];
    attempt?: number;
    signal?: AbortSignal;
  };

export interface JobRun<Output> {
  outcome: 'succeeded' | 'failed' | 'skipped' | 'snoozed' | 'expanded';
  output: Output | null;
  /** What it threw. */
  error: unknown;
  /** For a snooze, in milliseconds. */
  delay: number | null;
  /** For an expansion, the names of the jobs that it added. */
  jobs: string[];
  logs: string[];
  progress: number | null;
  properties: Record<string, unknown>;
  label: string | null;
}

function parentNodes(given: unknown, codec: Codec): Node[] {
  const parents = Array.isArray(given)
    ? given.map(
        (parent) =>
          checkOptions(parent, ['class', 'name', 'output', 'state', 'error'], 'a parent') as unknown as ParentSetup,
      )
    : Object.entries(checkObject(given, 'parents')).map(([name, output]): ParentSetup => ({
        name,
        output,
        class: name.replace(/-\d+$/, ''),
      }));
  const uses = new Map<string, number>();
  return parents.map(
    ({ class: type, name: own, output, error, state = error === undefined ? 'succeeded' : 'failed' }, index) => {
      const stored = isRunnableClass(type) ? storedName(type) : type;
      const count = uses.set(stored, (uses.get(stored) ?? 0) + 1).get(stored)!;
      const name = own ?? (count === 1 ? stored : `${stored}-${count}`);
      const record = error === undefined ? {} : { error: codec.encodeError(error, name) };
      const encoded = output === undefined ? null : codec.encode(output, name, 'output');
      return {
        index,
        name,
        class: stored,
        queue: '',
        spec: {},
        input: '',
        state,
        record,
        output: encoded,
        parentCount: 0,
      };
    },
  );
}

/** Runs one attempt of a job, with no queue, and tells all that it did. Values go through the serializer as in a flow. */
export async function inspectJob<J extends JobClass>(
  jobClass: J,
  ...options: T.OptionsTuple<JobSetup<J>>
): Promise<JobRun<T.OutputOf<J>>> {
  const known = ['params', 'item', 'index', 'parents', 'resources', 'attempt', 'signal', 'settings'];
  const setup = checkOptions(options[0] ?? {}, known, 'runJob()') as JobSetup<JobClass> & { params?: object };
  const { params, item, index = item === undefined ? undefined : 0, parents = [], attempt = 1 } = setup;
  const { runtime } = testGush(setup);
  const recipe = jobRecipe(runtime, jobClass, { params });
  const prepared = await prepare(runtime, recipe);
  const { id, uid, codec } = prepared;
  const { name, class: stored, queue, input, label } = (await prepared.build()).jobs[0]!;
  const run: JobRun<T.OutputOf<J>> = {
    outcome: 'succeeded',
    output: null,
    error: undefined,
    delay: null,
    jobs: [],
    logs: [],
    progress: null,
    properties: {},
    label: label ?? null,
  };
  const host: Host = {
    signal: setup.signal ?? new AbortController().signal,
    log: (text) => void run.logs.push(text),
    progress: (fraction) => void (run.progress = fraction),
    properties: (json) => void (run.properties = JSON.parse(json) as Record<string, unknown>),
    label: (text) => void (run.label = text),
  };
  const node: Node = {
    index: -1,
    name,
    class: stored,
    queue,
    spec: { item: index },
    input: codec.encode({ ...(input && codec.decode<object>(input, name, 'input')), item }, name, 'input'),
    state: 'running',
    record: { attempts: checkInteger(attempt, 'attempt', 1), label },
    parentCount: 0,
  };
  const flow = { id, uid, name: recipe.name, input: prepared.input };
  const assignment = { flow, node, source: node, piped: [], parents: { nodes: parentNodes(parents, codec) } };
  const outcome = await new Execution(runtime, assignment, codec, host, new ResourceScope(runtime.resources)).run();
  return Object.assign(run, summary(outcome, name, codec));
}

function summary(outcome: Outcome, name: string, codec: Codec): Partial<JobRun<unknown>> {
  if (outcome.is === 'succeeded') return { output: codec.output({ name, output: outcome.output }) };
  if (outcome.is === 'snoozed') return { outcome: outcome.is, delay: outcome.delay };
  if (outcome.is === 'expanded')
    return { outcome: outcome.is, jobs: outcome.blueprint.jobs.flatMap((job) => job.name || []) };
  if (outcome.is === 'skipped') return { outcome: outcome.is };
  return {
    outcome: 'failed',
    error:
      outcome.is === 'failed' ? outcome.thrown : new GushError(outcome.is === 'declined' ? outcome.why : outcome.is),
  };
}

/** Runs one attempt of a job, with no queue. Gives its output, null if it skips itself, and throws what it throws. */
export async function runJob<J extends JobClass>(
  jobClass: J,
  ...options: T.OptionsTuple<JobSetup<J>>
): Promise<T.OutputOf<J>> {
  const { outcome, output, error } = await inspectJob(jobClass, ...options);
  if (outcome === 'failed') throw error;
  if (outcome === 'succeeded' || outcome === 'skipped') return output as T.OutputOf<J>;
  throw new GushError(`${jobClass.name} ${outcome}, so it has no output yet. Use inspectJob or runWorkflow.`);
}
