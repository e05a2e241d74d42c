import type { Job } from '../definition/job.js';
import type { Proposal } from '../definition/site.js';
import { ValidationError } from '../errors.js';
import { checkFunction, checkInteger, checkObject, checkOptions } from '../values/check.js';

export interface RunInfo {
  class: string;
  queue: string;
  flow: { id: string; name: string; headers: Readonly<Record<string, string>> };
}

export interface FlowProposal {
  readonly id: string;
  readonly name: string;
  args: unknown[];
  globals: Record<string, unknown>;
  /** Stored in the clear with the flow, and shown to `run` middleware. */
  headers: Record<string, string>;
  /** None of its jobs starts before this. */
  waitUntil?: Date | undefined;
}

/** `next` runs the rest, then the job, and gives what it returned. Returning undefined keeps that. */
export type RunMiddleware = (job: Job, next: () => Promise<unknown>, info: RunInfo) => unknown;

export interface Middleware {
  /** Lower runs first, and so further out; equal ones run in the order added. 0 by default. */
  order?: number;
  run?: RunMiddleware;
  /** Sees each job as it is added to a flow. It may change `params`, or throw to refuse the flow. */
  create?: (job: Proposal) => unknown;
  /** Sees each flow before its workflow is configured. It may change it, or throw to refuse it. */
  createFlow?: (flow: FlowProposal) => unknown;
}

const HOOKS = ['run', 'create', 'createFlow'] as const;

/** An instance of a class may have fields of its own, and its hooks keep their `this`. */
function checkMiddleware(given: Middleware): Middleware {
  const isPlain = Object.getPrototypeOf(checkObject(given, 'A middleware, if not a function,')) === Object.prototype;
  if (isPlain) checkOptions(given, [...HOOKS, 'order'], 'a middleware');
  const hooks = HOOKS.filter((hook) => given[hook] !== undefined);
  if (hooks.length === 0) throw new ValidationError(`A middleware needs one of these methods: ${HOOKS.join(', ')}.`);
  return {
    order: checkInteger(given.order ?? 0, 'order of a middleware', -1e9, 1e9),
    ...Object.fromEntries(
      hooks.map((hook) => [hook, checkFunction(given[hook]!, `${hook} of a middleware`).bind(given)]),
    ),
  };
}

export class Chain {
  #all: Middleware[] = [];
  run: RunMiddleware[] = [];
  /** Undefined while there is nothing to call, so that callers can skip the work. */
  create: ((job: Proposal) => Promise<void>) | undefined;
  createFlow: ((flow: FlowProposal) => Promise<void>) | undefined;

  /** Answers the function that removes it. */
  add(given: Middleware | RunMiddleware): () => void {
    const middleware = typeof given === 'function' ? { run: given } : checkMiddleware(given);
    this.#set([...this.#all, middleware]);
    return () => this.#set(this.#all.filter((other) => other !== middleware));
  }

  #set(all: Middleware[]): void {
    this.#all = all.sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
    this.run = all.flatMap(({ run }) => run ?? []);
    this.create = inTurn(all.flatMap(({ create }) => create ?? []));
    this.createFlow = inTurn(all.flatMap(({ createFlow }) => createFlow ?? []));
  }
}

function inTurn<T>(hooks: ((subject: T) => unknown)[]): ((subject: T) => Promise<void>) | undefined {
  if (hooks.length === 0) return undefined;
  return async (subject) => {
    for (const hook of hooks) await hook(subject);
  };
}

export async function runThrough(
  chain: RunMiddleware[],
  job: Job,
  info: RunInfo,
  core: () => unknown,
): Promise<unknown> {
  const [first, ...rest] = chain;
  if (!first) return core();
  let inner: Promise<unknown> | undefined;
  let result: unknown;
  let isDone = false;
  const next = (): Promise<unknown> => {
    isDone = false;
    inner = runThrough(rest, job, info, core)
      .then((value) => (result = value))
      .finally(() => (isDone = true));
    inner.catch(() => {});
    return inner;
  };
  const returned = await first(job, next, info);
  // A middleware that forgot to await must not have the job recorded as done while it still runs.
  if (!isDone) await inner;
  return returned === undefined ? result : returned;
}
