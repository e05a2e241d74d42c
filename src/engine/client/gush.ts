import { admission, type AdmissionRule } from '../admission/admission.js';
import { openBackend } from '../../backends/open.js';
import type { JobData, QueueData, ScheduleData, Stats, WorkerData } from '../data.js';
import { type AnyClass, storedName } from '../definition/classes.js';
import type { JobClass, ResourceOf } from '../definition/job.js';
import type * as T from '../definition/types.js';
import type { WorkflowClass } from '../definition/workflow.js';
import { isGushError, SettingsError } from '../errors.js';
import type { EventOf, EventType } from '../events.js';
import type { Graph } from '../graph.js';
import { type HeldLock, type LockInfo, type LockOptions, Locks } from '../locks/locks.js';
import { createFlow, type Recipe } from '../runtime/create.js';
import type { Middleware, RunMiddleware } from '../runtime/middleware.js';
import { readFlow } from '../runtime/operate.js';
import { readWorkers } from '../runtime/presence.js';
import { callerFolder } from '../runtime/project.js';
import { jobRecipe, workflowRecipe } from '../runtime/recipes.js';
import { defineResource, type ResourceFactory, type ResourceOptions } from '../runtime/resources.js';
import { Runtime } from '../runtime/runtime.js';
import { applySettings, defaultConfig, type Settings } from '../runtime/settings.js';
import { defineSchedule, type ScheduleOptions } from '../schedules/schedule.js';
import { Scheduler } from '../schedules/scheduler.js';
import { checkName, checkOptions } from '../values/check.js';
import { installWebhooks } from '../webhooks/webhooks.js';
import type { Worker } from '../worker/worker.js';
import { type BatcherOptions, JobBatcher } from './batch.js';
import { enqueueMany } from './enqueue.js';
import { Flow } from './flow.js';
import {
  countFlows,
  expireFlows,
  findByPrefix,
  type FlowQuery,
  flowPages,
  listFlows,
  type ListOptions,
} from './listing.js';
import type { CreateOptions, EnqueueOptions, FlowOf } from './options.js';
import { previewGraph } from './preview.js';
import { QueueHandle, readQueues, readStats } from './queues.js';
import type { RunOptions } from './run.js';
import { type JobQuery, searchJobs } from './search.js';
import type { WorkerOptions } from './start-worker.js';

type MixedEntry = { job: JobClass | string } & EnqueueOptions<string>;
type Settled = { settled: true };

const IS_GUSH = Symbol.for('gush.instance');

/** The settings, the classes and the connection of one application. It connects on first use. */
export class Gush {
  /** @internal */
  readonly runtime: Runtime;
  readonly #batchers = new Set<{ close(): Promise<void> }>();
  readonly #locks: Locks;
  readonly #scheduler: Scheduler;

  constructor(settings: Settings = {}) {
    this.runtime = new Runtime(applySettings(defaultConfig(), settings), callerFolder());
    this.#locks = new Locks(this.runtime);
    this.#scheduler = new Scheduler(this.runtime);
    installWebhooks(this.runtime);
    // Keeps the connection's password out of anything that prints this object.
    Object.defineProperty(this, 'runtime', { enumerable: false });
  }

  /** Makes classes known, so that workers can run them and callers can name them. Takes classes or whole modules. */
  register(...classesOrModules: object[]): this {
    for (const source of classesOrModules) this.runtime.registry.register(source);
    return this;
  }

  /** Stores a flow without starting it. */
  async create<W extends WorkflowClass | string>(
    workflow: W,
    ...options: T.OptionsTuple<CreateOptions<W>>
  ): Promise<FlowOf<W>> {
    return this.#make(await workflowRecipe(this.runtime, workflow, options[0]), false);
  }

  /** Stores a flow and starts it, both at once. */
  async start<W extends WorkflowClass | string>(
    workflow: W,
    ...options: T.OptionsTuple<CreateOptions<W>>
  ): Promise<FlowOf<W>> {
    return this.#make(await workflowRecipe(this.runtime, workflow, options[0]), true);
  }

  /** Starts a flow of one job. */
  async enqueue<J extends JobClass | string>(
    job: J,
    ...options: T.OptionsTuple<EnqueueOptions<J>>
  ): Promise<FlowOf<J>> {
    return this.#make(jobRecipe(this.runtime, job, options[0]), true);
  }

  /** Like `enqueue`, but null if an admission rule skips the job. */
  tryEnqueue<J extends JobClass | string>(
    job: J,
    ...options: T.OptionsTuple<EnqueueOptions<J>>
  ): Promise<FlowOf<J> | null> {
    return this.enqueue(job, ...options).catch(nullIfSkipped);
  }

  /** Like `start`, but null if an admission rule skips the flow. */
  tryStart<W extends WorkflowClass | string>(
    workflow: W,
    ...options: T.OptionsTuple<CreateOptions<W>>
  ): Promise<FlowOf<W> | null> {
    return this.start(workflow, ...options).catch(nullIfSkipped);
  }

  /** Starts a flow of one job for each entry. If any entry is bad none is stored, unless each is to be `settled` alone. */
  enqueueMany<J extends JobClass | string>(job: J, entries: readonly EnqueueOptions<J>[]): Promise<FlowOf<J>[]>;
  enqueueMany<J extends JobClass | string>(
    job: J,
    entries: readonly EnqueueOptions<J>[],
    options: Settled,
  ): Promise<PromiseSettledResult<FlowOf<J>>[]>;
  enqueueMany(entries: readonly MixedEntry[]): Promise<Flow[]>;
  enqueueMany(entries: readonly MixedEntry[], options: Settled): Promise<PromiseSettledResult<Flow>[]>;
  enqueueMany(...given: unknown[]): Promise<unknown[]> {
    return enqueueMany(this.runtime, given);
  }

  /** Gathers jobs of one class, and enqueues them by size, by delay and on close. */
  batcher<J extends JobClass | string>(job: J, options: BatcherOptions = {}): JobBatcher<EnqueueOptions<J>, FlowOf<J>> {
    this.runtime.registry.job(job);
    const flush = (entries: EnqueueOptions<J>[]): Promise<PromiseSettledResult<FlowOf<J>>[]> =>
      this.enqueueMany(job, entries, { settled: true });
    const batcher = new JobBatcher(flush, options, () => void this.#batchers.delete(batcher));
    this.#batchers.add(batcher);
    return batcher;
  }

  /** Has each new job or flow of a class allowed, skipped, deferred or rejected. Answers the function that undoes this. */
  admit(runnable: AnyClass, ...rules: AdmissionRule[]): () => void {
    return this.use(admission(runnable, rules, () => this.runtime.now()));
  }

  /** Runs one flow in this process until it ends or is stopped. It needs no worker, and takes no other flow's jobs. */
  async run<Output>(flow: Flow<Output>, options: RunOptions = {}): Promise<Flow<Output>> {
    const { runFlow } = await import('./run.js');
    await runFlow(this.runtime, flow, options);
    return flow.reload();
  }

  /** The graph that a workflow would have. Nothing is stored, and no backend is needed. */
  async graph<W extends WorkflowClass | string>(
    workflow: W,
    ...options: T.OptionsTuple<CreateOptions<W>>
  ): Promise<Graph> {
    return previewGraph(this.runtime, await workflowRecipe(this.runtime, workflow, options[0]));
  }

  /** Throws a `FlowNotFoundError` if there is none. With `prefix`, the start of a generated id will do. */
  async find<Output = unknown>(id: string, options: { prefix?: boolean } = {}): Promise<Flow<Output>> {
    checkOptions(options, ['prefix'], 'find()');
    return new Flow(
      this.runtime,
      await (options.prefix ? findByPrefix : readFlow)(this.runtime, checkName(id, 'The id of a flow')),
    );
  }

  async list(options: ListOptions = {}): Promise<Flow[]> {
    return (await listFlows(this.runtime, options)).map((state) => new Flow(this.runtime, state));
  }

  /** @internal Like `list`, without holding them all. */
  async *pages(options: ListOptions): AsyncGenerator<Flow[]> {
    for await (const page of flowPages(this.runtime, options)) yield page.map((state) => new Flow(this.runtime, state));
  }

  count(query: FlowQuery = {}): Promise<number> {
    return countFlows(this.runtime, query);
  }

  /** Deletes the flows that are past their ttl, and answers how many. Nothing else deletes them. */
  async expire(options: { dryRun?: boolean | undefined; onFlow?: (flow: Flow) => void } = {}): Promise<number> {
    checkOptions(options, ['dryRun', 'onFlow'], 'expire()');
    const { dryRun = false, onFlow } = options;
    return expireFlows(this.runtime, dryRun, onFlow && ((state) => onFlow(new Flow(this.runtime, state))));
  }

  /** Starts a worker in this process. If the backend is out of reach, the worker keeps trying. */
  async worker(options: WorkerOptions = {}): Promise<Worker> {
    const { startWorker } = await import('./start-worker.js');
    return startWorker(this.runtime, options);
  }

  workers(): Promise<WorkerData[]> {
    return readWorkers(this.runtime);
  }

  queue(name: string = this.runtime.config.queue): QueueHandle {
    return new QueueHandle(this.runtime, checkName(name, "A queue's name"));
  }

  queues(): Promise<QueueData[]> {
    return readQueues(this.runtime);
  }

  stats(): Promise<Stats> {
    return readStats(this.runtime);
  }

  /** Listens to what this process stores; `'*'` hears everything. Answers the function that stops listening. */
  on<Type extends EventType | '*'>(event: Type, listener: (event: EventOf<Type>) => unknown): () => void {
    return this.runtime.emitter.on(event, listener);
  }

  off<Type extends EventType | '*'>(event: Type, listener: (event: EventOf<Type>) => unknown): void {
    this.runtime.emitter.off(event, listener);
  }

  /** Adds a middleware; a bare function wraps each job's run. Answers the function that removes it. */
  use(middleware: Middleware | RunMiddleware): () => void {
    return this.runtime.middleware.add(middleware);
  }

  /** Defines what `this.use(name)` gives a job. */
  resource<Name extends string, Value extends Awaited<ResourceOf<Name>>>(
    name: Name,
    factory: ResourceFactory<Value>,
    options: ResourceOptions<Value> = {},
  ): this {
    defineResource(this.runtime.resources, name, factory, options);
    return this;
  }

  /** Jobs of any flow. The state, queue and class are looked up; other filters and sorting read every job that those leave. */
  async findJobs(query: JobQuery = {}): Promise<JobData[]> {
    return (await searchJobs(this.runtime, query)).jobs;
  }

  /** Runs `fn` while no other caller in the namespace holds the lock of this name. */
  lock<Result>(name: string, options: LockOptions, fn: (lock: HeldLock) => Result): Promise<Awaited<Result>>;
  lock<Result>(name: string, fn: (lock: HeldLock) => Result): Promise<Awaited<Result>>;
  lock(name: string, second: unknown, third?: unknown): Promise<unknown> {
    const [options, fn] = typeof second === 'function' ? [{}, second] : [second, third];
    return this.#locks.with(name, options as LockOptions, fn as () => unknown);
  }

  /** Who holds a lock, or null if it is free. */
  lockInfo(name: string): Promise<LockInfo | null> {
    return this.#locks.info(name);
  }

  /** Has a flow started at each time of a cron, once, by any worker whose code has this call. */
  schedule<W extends WorkflowClass>(name: string, workflow: W, options: ScheduleOptions<Readonly<T.ArgsOf<W>>>): this {
    const found = this.runtime.registry.workflow(workflow);
    this.#scheduler.add(defineSchedule(name, storedName(found), options));
    return this.register(found);
  }

  schedules(): Promise<ScheduleData[]> {
    return this.#scheduler.list();
  }

  pauseSchedule(name: string): Promise<void> {
    return this.#scheduler.setPaused(name, true);
  }

  resumeSchedule(name: string): Promise<void> {
    return this.#scheduler.setPaused(name, false);
  }

  /** Starts a schedule's flow now. Throws a `FlowOverlapError` if its `overlap` would skip or queue it. */
  async triggerSchedule(name: string): Promise<Flow> {
    return new Flow(this.runtime, await this.#scheduler.trigger(name), true);
  }

  /** Brings the stored format up to this release's. `from` is 0 for a store that was empty. */
  async migrate(): Promise<{ from: number; to: number }> {
    const { target, options } = this.runtime.locate();
    const backend = await openBackend(target, { ...options, forMigration: true });
    try {
      return await backend.store.migrate();
    } finally {
      await backend.close();
    }
  }

  /** Closes its workers, then its connections. */
  async close(): Promise<void> {
    const { workers, connection, watcher } = this.runtime;
    await Promise.all([...workers.values()].map((worker) => worker.close()));
    await Promise.all([...this.#batchers].map((batcher) => batcher.close()));
    await Promise.all([connection.close(), this.#locks.close()]);
    await watcher.lookAll();
  }

  /** @internal Lays the command line's settings over the Gushfile's. */
  override(settings: Settings): void {
    if (this.runtime.connection.isOpen) {
      throw new SettingsError(
        'The Gushfile uses its backend while it loads, so the command line cannot choose another. Move that code out.',
      );
    }
    this.runtime.config = applySettings(this.runtime.config, settings);
  }

  /** @internal */
  get [IS_GUSH](): true {
    return true;
  }

  async #make<Output>(recipe: Recipe, starts: boolean): Promise<Flow<Output>> {
    const { flow, created } = await createFlow(this.runtime, recipe, starts);
    return new Flow(this.runtime, flow, created);
  }
}

function nullIfSkipped(error: unknown): null {
  if (isGushError(error, 'GUSH_ADMISSION_SKIPPED')) return null;
  throw error;
}

export function isGush(value: unknown): value is Gush {
  return typeof value === 'object' && value !== null && IS_GUSH in value;
}
