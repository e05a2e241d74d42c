/** The types of what `create`, `start` and `enqueue` take and give. */
import type { JobClass } from '../definition/job.js';
import type { JobOptions } from '../definition/options.js';
import type * as T from '../definition/types.js';
import type { WorkflowClass } from '../definition/workflow.js';
import type { Ttl } from '../values/duration.js';
import type { Flow } from './flow.js';

export interface FlowOptions {
  /** The same id again gives the existing flow. */
  id?: string | undefined;
  ttl?: Ttl | undefined;
  /** Refuse to start while another flow of this workflow, or with this key, has started and not ended. */
  unique?: boolean | string | undefined;
}

type GlobalsOption<Globals> = {} extends Globals ? { globals?: Globals | undefined } : { globals: Globals };

export type CreateOptions<W> = FlowOptions & {
  /** Params for jobs by name, over those that `configure` gives. */
  params?: Record<string, Record<string, unknown>> | undefined;
} & (W extends WorkflowClass
    ? T.ArgsOption<W> & GlobalsOption<T.GlobalsOf<W>>
    : { args?: readonly unknown[] | undefined; globals?: Record<string, unknown> | undefined });

export type EnqueueOptions<J> = FlowOptions &
  Omit<JobOptions, 'when'> & { name?: string; globals?: Record<string, unknown> } & T.ParamsOption<
    J extends JobClass ? T.ParamsOf<J> : Record<string, unknown>
  >;

export type FlowOf<C> = Flow<C extends string ? unknown : T.OutputOf<C>>;
