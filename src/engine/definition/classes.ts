import { checkName } from '../values/check.js';
import type { Job, JobClass } from './job.js';
import type { WorkflowClass } from './workflow.js';

/** Registered symbols rather than `instanceof`, since a project may hold two copies of gush. */
export const KIND: unique symbol = Symbol.for('gush.kind');
export const CONTEXT: unique symbol = Symbol.for('gush.context');
const CONSTRUCT: unique symbol = Symbol.for('gush.construct');
/** Marks a job of gush's own, which the `instantiate` setting knows nothing of. */
export const BUILT_IN: unique symbol = Symbol.for('gush.builtIn');

export type AnyClass = JobClass | WorkflowClass;

function hasKind(value: unknown, kind: string): boolean {
  // The base classes carry the brand themselves, and are not runnable.
  return typeof value === 'function' && (value as { [KIND]?: string })[KIND] === kind && !Object.hasOwn(value, KIND);
}

export function isJobClass(value: unknown): value is JobClass {
  return hasKind(value, 'job');
}

export function isWorkflowClass(value: unknown): value is WorkflowClass {
  return hasKind(value, 'workflow');
}

export function isRunnableClass(value: unknown): value is AnyClass {
  return isJobClass(value) || isWorkflowClass(value);
}

/** A subclass does not inherit `storedAs`: it would take its parent's place. */
export function storedName(runnable: object): string {
  const { name, storedAs } = runnable as { name: string; storedAs?: unknown };
  if (Object.hasOwn(runnable, 'storedAs')) return checkName(storedAs, `static storedAs of ${name}`);
  return name || checkName(name, 'The name of a class (or its static storedAs)');
}

let underConstruction: unknown;

/** The base of `Job` and `Workflow`. Its context is there from the start, so field initializers can use it. */
export class Contextual<Context> {
  /** @internal */
  [CONTEXT] = underConstruction as Context | undefined;

  /** @internal */
  static [CONSTRUCT]<T>(context: unknown, make: () => T): T {
    const outer = underConstruction;
    underConstruction = context;
    try {
      return make();
    } finally {
      underConstruction = outer;
    }
  }
}

export function construct<T>(runnable: new (...args: never[]) => T, context: unknown, args: unknown[] = []): T {
  return (runnable as unknown as typeof Contextual)[CONSTRUCT](context, () => new runnable(...(args as never[])));
}

/** `construct` calls `new` with these arguments, in such a way that field initializers can use `this.params`. */
export type Instantiate = (jobClass: JobClass, construct: (...args: unknown[]) => Job) => Job | Promise<Job>;

export function makeJob(
  jobClass: JobClass,
  context: unknown,
  instantiate: Instantiate | undefined,
): Job | Promise<Job> {
  if (!instantiate || BUILT_IN in jobClass) return construct(jobClass, context) as Job;
  const made = instantiate(jobClass, (...args) => construct(jobClass, context, args) as Job);
  return Promise.resolve(made).then((job) => Object.assign(job, { [CONTEXT]: context }));
}
