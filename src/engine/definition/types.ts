/** The types that tie `run`, `map` and `create` to the classes that they are given. */
import type { When } from '../data.js';
import type { Duration } from '../values/duration.js';
import type { Json } from '../values/json.js';
import type { AnyClass } from './classes.js';
import type { Directive, JobClass } from './job.js';
import type { JobOptions } from './options.js';
import type { Ref } from './ref.js';
import type { WorkflowClass } from './workflow.js';

type Returned<R> = R extends Directive<infer Output> ? Output : R extends void ? null : Json<R>;
/** A function that returns nothing may still call `output(value)`. */
export type OutputFrom<R> = [Awaited<R>] extends [void | Directive] ? unknown : Returned<Awaited<R>>;

export type OutputOf<C> = C extends JobClass
  ? OutputFrom<ReturnType<InstanceType<C>['perform']>>
  : C extends WorkflowClass
    ? Awaited<ReturnType<InstanceType<C>['configure']>> extends Ref<infer Output>
      ? unknown extends Output
        ? unknown
        : Output
      : unknown
    : never;

export type ParamsOf<C extends JobClass> = InstanceType<C>['~types']['params'];
export type ArgsOf<W extends WorkflowClass> = Parameters<InstanceType<W>['configure']>;
export type GlobalsOf<W extends WorkflowClass> = InstanceType<W>['~types']['globals'];
type ItemOf<C> = C extends JobClass
  ? InstanceType<C>['~types']['item']
  : C extends WorkflowClass
    ? ArgsOf<C> extends []
      ? unknown
      : ArgsOf<C>[0]
    : never;

/** A value in which a reference may stand for any part. */
export type Piped<T> = unknown extends T ? T : T | Ref<Json<T>> | PipedParts<T>;
type PipedParts<T> = T extends readonly (infer Item)[]
  ? Item[] extends T
    ? readonly Piped<Item>[]
    : PipedFields<T>
  : T extends object
    ? PipedFields<T>
    : never;
type PipedFields<T> = { [K in keyof T]: Piped<T[K]> };

type Field<Name extends string, T, IsOptional> = IsOptional extends true ? { [K in Name]?: T } : { [K in Name]: T };
type IsEmptyAllowed<T> = {} extends T ? true : false;
type KnownKeys<T> = string extends keyof T ? never : keyof T;
type Without<Params, Keys> = [Keys] extends [never]
  ? Params
  : Omit<Params, Keys & keyof Params> & Partial<Pick<Params, Keys & keyof Params>>;

export type ParamsOption<Params> = Field<'params', Params, IsEmptyAllowed<Params>>;
type ArgsField<Args, Given> = Field<'args', Given, [] extends Args ? true : false>;
export type ArgsOption<W extends WorkflowClass> = ArgsField<ArgsOf<W>, Readonly<ArgsOf<W>>>;
type PipedParams<C extends JobClass, Globals> = ParamsOption<PipedFields<Without<ParamsOf<C>, KnownKeys<Globals>>>>;

/** The options as a rest parameter, required only if some option is. */
export type OptionsTuple<Options> = {} extends Options ? [options?: Options] : [options: Options];

/** A reference, a class (every other job of that class) or a job's name. */
export type Neighbour = Ref | AnyClass | string;

export interface Placement {
  after?: Neighbour | readonly Neighbour[];
  before?: Neighbour | readonly Neighbour[];
}

export interface StepOptions extends JobOptions, Placement {
  name?: string;
}

export type RunOptions<C, Globals> = StepOptions &
  (C extends JobClass
    ? PipedParams<C, Globals>
    : C extends WorkflowClass
      ? ArgsField<ArgsOf<C>, PipedFields<ArgsOf<C>>>
      : never);

export type MapOptions<C, Globals> = StepOptions & {
  over: readonly Piped<ItemOf<C>>[] | Ref<readonly Json<ItemOf<C>>[] | null> | AnyClass;
  /** How many items run at once. */
  concurrency?: number;
  /** How many items may fail: a count, or a share such as `'1%'`. */
  tolerate?: number | `${number}%`;
  /** The field that names each item's job. */
  key?: string;
} & (C extends JobClass ? PipedParams<C, Globals> : unknown);

export type TaskOptions<Args> = StepOptions & ArgsField<Args, PipedFields<Args>>;

export interface ExternalOptions extends Omit<JobOptions, 'isolate'>, Placement {
  /** The other worker's BullMQ queue. */
  queue: string;
  /** The BullMQ job's name, and the step's unless `as` is given. The queue's name by default. */
  name?: string;
  as?: string;
  /** References may stand in it. */
  data?: unknown;
  /** The queue's key prefix on Redis; `bull` by default. */
  prefix?: string;
  /** The queue's schema on PostgreSQL; `bullmq` by default. */
  schema?: string;
}

export interface GateOptions extends Placement {
  when?: When;
  optional?: boolean;
  timeout?: Duration;
  onTimeout?: 'approve' | 'fail';
  onReject?: 'skip' | 'fail';
}

/** `after`, `before` and `when` place the block; the rest are defaults for the jobs in it. */
export type BlockOptions = JobOptions & Placement;
