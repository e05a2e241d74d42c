import { DefinitionError } from '../errors.js';
import type { Json } from '../values/json.js';
import type { Builder } from './builder.js';
import { type AnyClass, CONTEXT, Contextual, KIND } from './classes.js';
import type { Job } from './job.js';
import type { OrUntyped, Ref } from './ref.js';
import type * as T from './types.js';

export interface WorkflowContext {
  id: string;
  globals: Record<string, unknown>;
  /** There while `configure` runs. */
  builder?: Builder;
  /** There while a method runs as a task. */
  job?: Job;
}

export type WorkflowClass = new () => AnyWorkflow;
export interface AnyWorkflow {
  readonly '~types': { globals: unknown };
  configure(...args: never[]): unknown;
}

function part<Key extends keyof WorkflowContext>(
  workflow: Contextual<WorkflowContext>,
  key: Key,
): NonNullable<WorkflowContext[Key]> {
  const value = workflow[CONTEXT]?.[key];
  if (value !== undefined) return value;
  const { name } = workflow.constructor;
  if (!workflow[CONTEXT]) throw new DefinitionError(`${name} was made with new. Use gush.create(${name}).`);
  if (key === 'job') throw new DefinitionError(`this.job of ${name} is set only while a method runs as a task.`);
  throw new DefinitionError(`${name} adds a job outside configure(). Await all that configure() starts.`);
}

/** A graph of jobs. `configure` runs once, when a flow is created; the graph is stored and never rebuilt. */
export abstract class Workflow<Globals extends object = Record<string, unknown>> extends Contextual<WorkflowContext> {
  /** @internal */
  static readonly [KIND] = 'workflow';
  /** Carries the type parameter; it has no value. */
  declare readonly '~types': { globals: Globals };

  /** Declares the jobs. It may return the reference whose output becomes the workflow's. */
  abstract configure(...args: never[]): unknown;

  /** The flow's id. */
  get id(): string {
    return part(this, 'id');
  }

  get globals(): Json<Globals> {
    return part(this, 'globals') as Json<Globals>;
  }

  /** The running job, inside a method that runs as a task. */
  get job(): Job {
    return part(this, 'job');
  }

  /** Adds a job, or a workflow as a sub-graph. */
  run<C extends AnyClass>(
    runnable: C,
    ...options: T.OptionsTuple<T.RunOptions<C, Globals>>
  ): Ref<OrUntyped<T.OutputOf<C>>> {
    return part(this, 'builder').run(runnable, options[0]) as never;
  }

  /** Adds one job or sub-workflow for each item of `over`. Its output is an array in the order of the items. */
  map<C extends AnyClass>(runnable: C, options: T.MapOptions<C, Globals>): Ref<OrUntyped<T.OutputOf<C>>[]> {
    return part(this, 'builder').map(runnable, options) as never;
  }

  /** Adds a step that waits for `approve` or `reject`. Its output is the approval's data. */
  gate<Data = unknown>(name: string, options?: T.GateOptions): Ref<OrUntyped<Data>> {
    return part(this, 'builder').gate(name, options) as never;
  }

  /** Adds a method of this class as a job. It runs on a fresh instance, with `this.job` set. */
  task<Args extends unknown[], Returned>(
    method: (...args: Args) => Returned,
    ...options: T.OptionsTuple<T.TaskOptions<Args>>
  ): Ref<OrUntyped<T.OutputFrom<Returned>>> {
    return part(this, 'builder').task(method, options[0]) as never;
  }

  /** Adds a job for a plain BullMQ worker on the same server. What that returns or throws is the step's outcome. */
  external<Output = unknown>(options: T.ExternalOptions): Ref<Output> {
    return part(this, 'builder').external(options) as never;
  }

  /** Each thing that `declare` adds runs after the one before. */
  sequential<Output = unknown>(declare: () => void, options?: T.BlockOptions): Ref<OrUntyped<Output>> {
    return part(this, 'builder').block('sequential', declare, options) as never;
  }

  /** The things that `declare` adds run side by side. */
  concurrent<Output = unknown>(declare: () => void, options?: T.BlockOptions): Ref<OrUntyped<Output>> {
    return part(this, 'builder').block('concurrent', declare, options) as never;
  }
}
