import { hostname, userInfo } from 'node:os';
import type { Counts, FlowData, JobData, LogLine } from '../data.js';
import type { FlowInput } from '../definition/spec.js';
import { FlowFailedError, FlowStateError, isGushError, ValidationError } from '../errors.js';
import type { Graph } from '../graph.js';
import { Draft } from '../rules/draft.js';
import { endingOf } from '../rules/finish.js';
import type { FlowState } from '../rules/model.js';
import { decide, resolve } from '../rules/repair/decisions.js';
import * as lifecycle from '../rules/repair/lifecycle.js';
import type { Operation } from '../rules/repair/repair.js';
import { countsOf } from '../runtime/counts.js';
import { operate, readFlow } from '../runtime/operate.js';
import { removeFlows } from '../runtime/remove.js';
import type { Runtime } from '../runtime/runtime.js';
import { FlowView } from '../runtime/view.js';
import { type FlowStatus, hasEnded } from '../states.js';
import { checkArray, checkBoolean, checkName, checkOptions, refuse } from '../values/check.js';
import { parseTtl, type Ttl } from '../values/duration.js';
import { type Codec, reviveError } from '../values/serializer.js';
import { iso } from '../values/time.js';
import { type JobsOptions, type LogsOptions, readGraph, readJob, readJobs, readLogs } from './jobs.js';
import { waitFor, type WaitOptions } from './wait.js';

export interface DecisionOptions {
  /** For an approval, the gate's output. */
  data?: unknown;
  reason?: string | undefined;
  /** Who decides; `user@host` by default. */
  by?: string | undefined;
}

function whoIs(by: unknown): string {
  if (by !== undefined) return checkName(by, 'by');
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container's user often has no name.
    return hostname();
  }
}

const IS_FLOW = Symbol.for('gush.flow');

export function isFlow(value: unknown): value is Flow {
  return typeof value === 'object' && value !== null && IS_FLOW in value;
}

/** One stored instance of a workflow, as it was last read. Its methods update it and answer it. */
export class Flow<Output = unknown> {
  /** True if the call that gave this object also made the flow. */
  readonly created: boolean;
  readonly #runtime: Runtime;
  #state: FlowState;

  /** @internal */
  constructor(runtime: Runtime, state: FlowState, created = false) {
    this.#runtime = runtime;
    this.#state = state;
    this.created = created;
  }

  get id(): string {
    return this.#state.id;
  }

  get name(): string {
    return this.#state.name;
  }

  get status(): FlowStatus {
    return this.#state.status;
  }

  get counts(): Counts {
    return countsOf(this.#state.tally);
  }

  get args(): unknown[] {
    return this.#codec.decode<FlowInput>(this.#state.input, null, 'input').args;
  }

  get globals(): Record<string, unknown> {
    return this.#codec.decode<FlowInput>(this.#state.input, null, 'input').globals;
  }

  /** Null until it has finished. */
  get output(): Output | null {
    return this.#codec.output({ name: null, output: this.#state.output }) as Output | null;
  }

  get error(): FlowData['error'] {
    return this.#codec.error(this.#state.error, null);
  }

  get createdAt(): string {
    return iso(Math.floor(this.#state.position / 1000));
  }

  get startedAt(): string | null {
    return iso(this.#state.startedAt);
  }

  get finishedAt(): string | null {
    return iso(this.#state.finishedAt);
  }

  get expiresAt(): string | null {
    return iso(this.#state.expiresAt);
  }

  /** Starts it, or resumes it if it is stopped. With `jobs`, runs those and their descendants, and skips the rest. */
  async start(options: { jobs?: readonly string[] | undefined } = {}): Promise<this> {
    const { jobs = [] } = checkOptions(options, ['jobs'], 'start()');
    const names = checkArray(jobs, 'jobs').map((name) => checkName(name, "A job's name"));
    return this.apply(lifecycle.start({ jobs: names.length > 0 ? names : undefined }));
  }

  /** Lets running jobs end, and starts no more. */
  stop(): Promise<this> {
    return this.apply(lifecycle.stop);
  }

  /** Aborts running jobs and starts no more. With `compensate`, what has succeeded is then undone. */
  async cancel(options: { compensate?: boolean | undefined } = {}): Promise<this> {
    const { compensate = false } = checkOptions(options, ['compensate'], 'cancel()');
    return this.apply(checkBoolean(compensate, 'compensate') ? lifecycle.cancelAndCompensate : lifecycle.cancel);
  }

  /** Runs failed, blocked and cancelled jobs again, or the job `from`, with all that follows. */
  async retry(options: { from?: string | undefined } = {}): Promise<this> {
    const { from } = checkOptions(options, ['from'], 'retry()');
    return this.apply(lifecycle.retry(from === undefined ? undefined : checkName(from, 'from')));
  }

  approve(gate: string, options: DecisionOptions = {}): Promise<this> {
    return this.#decide(gate, 'approved', options);
  }

  reject(gate: string, options: DecisionOptions = {}): Promise<this> {
    return this.#decide(gate, 'rejected', options);
  }

  /** Settles a job by hand, and goes on from there. */
  async resolve(
    job: string,
    options: ({ output: unknown } | { skip: true }) & { by?: string | undefined },
  ): Promise<this> {
    const { skip, output, by } = checkOptions(options, ['output', 'skip', 'by'], 'resolve()');
    if ((skip === true) === 'output' in options)
      throw new ValidationError('resolve() needs either an output or skip: true.');
    return this.apply(resolve(checkName(job, "A job's name"), whoIs(by), skip ? { skip: true } : { output }));
  }

  /** Sets how long it is kept: from now if it has ended or never started, and else from its end. */
  async expire(ttl: Ttl): Promise<this> {
    return this.apply(lifecycle.setTtl(parseTtl(ttl, 'The ttl')));
  }

  /** Deletes it. A flow that has started and not ended needs `force`, which cancels it first. */
  async destroy(options: { force?: boolean | undefined } = {}): Promise<void> {
    const force = checkBoolean(checkOptions(options, ['force'], 'destroy()').force ?? false, 'force');
    try {
      do {
        await this.reload();
        if (this.#state.startedAt === null || hasEnded(this.status)) continue;
        if (!force) {
          throw new FlowStateError(
            `Flow ${this.id} is ${this.status}. Cancel it first, or remove it anyway with --force ({ force: true } in code).`,
          );
        }
        await this.apply({ ...lifecycle.cancel, check: (flow) => !hasEnded(flow.status) });
      } while (!(await removeFlows(this.#runtime, [this.#state]))[0]);
    } catch (error) {
      if (!isGushError(error, 'GUSH_FLOW_NOT_FOUND')) throw error;
    }
  }

  async reload(): Promise<this> {
    this.#state = await readFlow(this.#runtime, this.id, this.#state.meta.uid);
    return this;
  }

  /** Resolves at any final status. */
  async wait(options: WaitOptions = {}): Promise<this> {
    this.#state = await waitFor(this.#runtime, this.#state, options);
    return this;
  }

  /** Waits, and gives the output. Throws a `FlowFailedError` if the flow ends any other way than `finished`. */
  async result(options: Omit<WaitOptions, 'orStopped'> = {}): Promise<Output> {
    const { status } = await this.wait(options);
    if (status === 'finished') return this.#state.meta.outputOmitted ? this.#gatherOutput() : (this.output as Output);
    const { error } = this;
    const cause = error ? `${error.job ? ` at ${error.job}` : ''}: ${error.message}` : '.';
    const what = status === 'failed' ? 'failed' : `was ${status}`;
    throw new FlowFailedError(
      `Flow ${this.id} (${this.name}) ${what}${cause}`,
      error ? { cause: reviveError(error) } : {},
    );
  }

  /** In the order declared, each map or sub-workflow followed by its jobs. With options, in the order added. */
  jobs(options: JobsOptions = {}): Promise<JobData[]> {
    return readJobs(this.#runtime, this.#state, options);
  }

  job(name: string): Promise<JobData> {
    return readJob(this.#runtime, this.#state, name);
  }

  graph(): Promise<Graph> {
    return readGraph(this.#runtime, this.#state);
  }

  /** What its jobs have logged, oldest first. */
  async logs(options: LogsOptions = {}): Promise<LogLine[]> {
    checkOptions(options, ['job', 'after'], 'logs()');
    return readLogs(this.#runtime, this.#state, options);
  }

  toJSON(): FlowData {
    const { id, name, status, args, globals, output, error, createdAt, startedAt, finishedAt, expiresAt, counts } =
      this;
    const data = {
      id,
      name,
      status,
      args,
      globals,
      output,
      error,
      createdAt,
      startedAt,
      finishedAt,
      expiresAt,
      counts,
    };
    return this.#state.meta.outputOmitted ? { ...data, outputOmitted: true } : data;
  }

  /** @internal */
  [Symbol.for('nodejs.util.inspect.custom')](): FlowData {
    return this.toJSON();
  }

  /** @internal */
  get [IS_FLOW](): true {
    return true;
  }

  /** @internal */
  get state(): FlowState {
    return this.#state;
  }

  /** @internal */
  async apply(operation: Operation): Promise<this> {
    this.#state = await operate(this.#runtime, this.id, this.#state.meta.uid, operation);
    return this;
  }

  get #codec(): Codec {
    return this.#runtime.codecFor(this.#state.meta.uid, this.name);
  }

  async #decide(gate: string, verdict: 'approved' | 'rejected', options: DecisionOptions): Promise<this> {
    const { data, reason, by } = checkOptions(options, ['data', 'reason', 'by'], `the decision on ${gate}`);
    if (reason !== undefined && typeof reason !== 'string') refuse('reason', 'a text', reason);
    return this.apply(decide(checkName(gate, "A gate's name"), verdict, whoIs(by), { data, reason }));
  }

  async #gatherOutput(): Promise<Output> {
    const view = new FlowView(this.#runtime, this.#state);
    const draft = new Draft(view, 0);
    const ending = await view.satisfy(draft, () => endingOf(draft, this.name, this.#state.meta.scope));
    return (ending.is === 'succeeded' ? ending.value() : null) as Output;
  }
}
