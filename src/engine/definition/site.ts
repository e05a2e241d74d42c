import { DefinitionError, LimitError } from '../errors.js';
import { refuse, storableText } from '../values/check.js';
import type { Codec } from '../values/serializer.js';
import { type AnyClass, construct, type Instantiate } from './classes.js';
import type { Job, JobClass, JobFacts } from './job.js';
import { inherit } from './options.js';
import type { Path } from './ref.js';
import type { Behaviour, NewJob } from './spec.js';

/** Where a graph is being built: for a new flow, or for a job that becomes a sub-graph. */
export interface Site {
  flowId: string;
  /** What the jobs' names begin with: nothing, or the container's name and a slash. */
  prefix: string;
  queue: string;
  /** The queue was chosen for this very sub-workflow, and overrides its `static queue`. */
  isQueueChosen?: boolean;
  /** What the sub-workflows around it hand down to their jobs. */
  inherited?: Behaviour | undefined;
  globals: Record<string, unknown>;
  codec: Codec;
  maxJobs: number;
  maxPayload: number;
  /** Hears of each class that the graph uses. */
  mention: (runnable: AnyClass) => void;
  instantiate?: Instantiate | undefined;
  /** Params given at creation, by job name. */
  params?: Record<string, Record<string, unknown>>;
  /** Sees each job of a new flow before it is stored, and may change its params. */
  review?: ((job: Proposal) => Promise<void>) | undefined;
}

export interface Proposal {
  readonly name: string;
  readonly class: string;
  /** It is the one job of an `enqueue`. */
  readonly isAlone: boolean;
  params: Record<string, unknown>;
  /** Where `params` holds null for the output of another job. */
  readonly piped: readonly Path[];
  waitUntil: Date | undefined;
  /** A reason, to have the job skipped when its turn comes. */
  skip: string | undefined;
}

const LONGEST_LABEL = 500;

export function tooManyJobs(owner: string, maxJobs: number): LimitError {
  return new LimitError(`${owner} takes the flow past maxJobs (${maxJobs}). Split the work, or raise maxJobs.`);
}

export function checkPerform(jobClass: JobClass, name: string): void {
  // A field (`perform = () => …`) shows only on an instance.
  if (typeof (jobClass.prototype as Job).perform === 'function') return;
  const facts: JobFacts = { params: {}, name, workflowId: '', item: undefined, index: undefined };
  if (typeof construct(jobClass, facts).perform !== 'function') {
    throw new DefinitionError(`${jobClass.name} has no perform() method. Add one that does the job's work.`);
  }
}

export function labelOf(job: Job): string | undefined {
  const label: unknown = typeof job.label === 'function' ? job.label() : undefined;
  if (label === undefined || label === null) return undefined;
  if (typeof label !== 'string') refuse(`What label() of ${job.name} returns`, 'a text', label);
  return storableText(label.slice(0, LONGEST_LABEL));
}

/** Gives a job what it takes from its surroundings. Its queue has a column of its own. */
export function situate(job: NewJob, site: Site): void {
  if (site.inherited) inherit(job.spec, site.inherited);
  job.queue = job.spec.queue ?? site.queue;
  // A sub-workflow remembers that it was given one.
  if (job.spec.queue !== undefined && job.spec.kind !== 'workflow') job.spec.queue = undefined;
}
