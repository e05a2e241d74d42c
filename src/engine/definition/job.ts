import type { StoredError } from '../data.js';
import { DefinitionError } from '../errors.js';
import type { JobState } from '../states.js';
import type { Duration } from '../values/duration.js';
import type { Json } from '../values/json.js';
import { type AnyClass, CONTEXT, Contextual, KIND } from './classes.js';
import type { JobOptions } from './options.js';
import type { ArgsOption, OptionsTuple, OutputOf } from './types.js';
import type { WorkflowClass } from './workflow.js';

/** Augment this interface to type `this.use(name)`. */
export interface Resources {}
export type ResourceOf<Name> = Name extends keyof Resources ? Resources[Name] : unknown;

export interface Payload<Output = unknown> {
  /** The parent's name. */
  id: string;
  class: string;
  output: Output;
  state: JobState;
  error: StoredError | null;
}

export interface Result<Output = unknown> extends Payload<Output | null> {
  item: unknown;
}

export interface ExecOptions {
  cwd?: string;
  /** Added to the worker's environment. */
  env?: Record<string, string | undefined>;
  /** Written to the program's standard input, which is then closed. */
  input?: string | Uint8Array;
  onStdout?: (line: string) => void;
  onStderr?: (line: string) => void;
}

export interface ExecResult {
  stdout: string;
  stderr: string;
  exitCode: number;
}

declare const DIRECTIVE: unique symbol;
/** What `skip`, `snooze` and `expand` give. It does nothing until `perform` returns it. */
export interface Directive<Output = never> {
  readonly [DIRECTIVE]: Output;
}

/** What the engine offers a job. While its workflow is being built, only the facts of `JobFacts` are there. */
export interface JobContext extends JobFacts {
  readonly attempt: number;
  readonly signal: AbortSignal;
  readonly idempotencyKey: string;
  readonly payloads: Payload[];
  outputOf(parent: AnyClass | string, isRequired: boolean): unknown;
  resultsOf(parent: AnyClass | string): Result[];
  output(value: unknown): void;
  skip(reason?: string): Directive;
  snooze(delay: Duration): Directive;
  expand(workflow: WorkflowClass, options?: { args?: unknown }): Directive;
  log(...parts: unknown[]): void;
  progress(fraction: number): void;
  setProperties(properties: Record<string, unknown>): void;
  use(name: string): unknown;
  exec(command: string, args: readonly string[], options: ExecOptions): Promise<ExecResult>;
}

export interface JobFacts {
  readonly params: Record<string, unknown>;
  readonly name: string;
  readonly workflowId: string;
  readonly item: unknown;
  readonly index: number | undefined;
}

export type JobClass = new (...args: never[]) => AnyJob;
export interface AnyJob {
  readonly '~types': { params: unknown; item: unknown };
  perform(): unknown;
}

function facts(job: Contextual<JobFacts>): JobFacts {
  if (job[CONTEXT]) return job[CONTEXT];
  throw new DefinitionError(
    `${job.constructor.name} was made with new. To run it in a test, use runJob of gush/testing.`,
  );
}

function running(job: Contextual<JobFacts>): JobContext {
  const context = facts(job);
  if ('attempt' in context) return context as JobContext;
  throw new DefinitionError(
    `${context.name} is not running yet: its constructor, workerOptions() and label() can use only params, name, workflowId, item and index.`,
  );
}

/** One step of a workflow. Its code may run more than once; its result is recorded once. */
export abstract class Job<
  Params extends object = Record<string, unknown>,
  Item = unknown,
> extends Contextual<JobFacts> {
  /** @internal */
  static readonly [KIND] = 'job';
  /** Carries the type parameters; it has no value. */
  declare readonly '~types': { params: Params; item: Item };

  abstract perform(): unknown;

  /** Options for this one job, over all others. Called once, when the job is added to its flow. */
  workerOptions?(): JobOptions;
  /** A line that tells this job from others of its class. */
  label?(): string;
  /** False skips the job. */
  shouldRun?(): boolean | Promise<boolean>;
  /** False ends the job's retries. */
  shouldRetry?(error: unknown): boolean | Promise<boolean>;

  get params(): Json<Params> {
    return facts(this).params as Json<Params>;
  }

  get name(): string {
    return facts(this).name;
  }

  get workflowId(): string {
    return facts(this).workflowId;
  }

  /** In a map, this job's item. */
  get item(): Json<Item> {
    return facts(this).item as Json<Item>;
  }

  /** In a map, the place of this job's item. */
  get index(): number {
    return facts(this).index as number;
  }

  /** Counts from 1. */
  get attempt(): number {
    return running(this).attempt;
  }

  /** Its `reason` is a `TimeoutError`, a `CancelledError` or a `ShutdownError`. */
  get signal(): AbortSignal {
    return running(this).signal;
  }

  /** The same for every attempt and after `retry`; new after `retry --from`. */
  get idempotencyKey(): string {
    return running(this).idempotencyKey;
  }

  /** One for each direct parent, in the order declared. */
  get payloads(): Payload[] {
    return running(this).payloads;
  }

  outputOf<C extends AnyClass>(parent: C): OutputOf<C>;
  outputOf<Output = unknown>(name: string): Output;
  outputOf(parent: AnyClass | string): unknown {
    return running(this).outputOf(parent, true);
  }

  /** Like `outputOf`, but undefined if there is no such parent or it did not succeed. */
  tryOutputOf<C extends AnyClass>(parent: C): OutputOf<C> | undefined;
  tryOutputOf<Output = unknown>(name: string): Output | undefined;
  tryOutputOf(parent: AnyClass | string): unknown {
    return running(this).outputOf(parent, false);
  }

  /** The outputs of all parents of a class, and of their items if they are maps. One that did not succeed gives null. */
  outputsOf<C extends AnyClass>(parent: C): OutputOf<C>[];
  outputsOf<Output = unknown>(name: string): Output[];
  outputsOf(parent: AnyClass | string): unknown[] {
    return running(this)
      .resultsOf(parent)
      .map((result) => result.output);
  }

  /** Like `outputsOf`, with each item, state and error. */
  resultsOf<C extends AnyClass>(parent: C): Result<OutputOf<C>>[];
  resultsOf<Output = unknown>(name: string): Result<Output>[];
  resultsOf(parent: AnyClass | string): Result[] {
    return running(this).resultsOf(parent);
  }

  /** Sets the output, for a `perform` that returns nothing. */
  output(value: unknown): void {
    running(this).output(value);
  }

  skip(reason?: string): Directive {
    return running(this).skip(reason);
  }

  /** Runs the job again later, without spending an attempt. */
  snooze(delay: Duration): Directive {
    return running(this).snooze(delay);
  }

  /** Makes the job a sub-graph, whose output becomes its own. */
  expand<W extends WorkflowClass>(workflow: W, ...options: OptionsTuple<ArgsOption<W>>): Directive<OutputOf<W>> {
    return running(this).expand(workflow, options[0]);
  }

  /** Adds a line to the job's stored log; takes what `console.log` does. */
  log(...parts: unknown[]): void {
    running(this).log(...parts);
  }

  progress(fraction: number): void {
    running(this).progress(fraction);
  }

  /** Merges searchable facts into the job's properties. */
  setProperties(properties: Record<string, unknown>): void {
    running(this).setProperties(properties);
  }

  use<Name extends string>(name: Name): ResourceOf<Name> {
    return running(this).use(name) as never;
  }

  /** Runs a program with no shell. Its output goes to the log, and `signal` ends it. */
  exec(command: string, args: readonly string[] = [], options: ExecOptions = {}): Promise<ExecResult> {
    return running(this).exec(command, args, options);
  }
}
