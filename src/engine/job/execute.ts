/** Runs one attempt of a job in this process. */
import { BUILT_IN, construct, isJobClass, isWorkflowClass, makeJob } from '../definition/classes.js';
import { Job } from '../definition/job.js';
import type { Registry } from '../definition/registry.js';
import { validate } from '../definition/schema.js';
import { labelOf } from '../definition/site.js';
import { AbortJob, DefinitionError, isGushError } from '../errors.js';
import { takeTurn } from '../external/step.js';
import type { Assignment } from '../rules/assignment.js';
import type { Outcome } from '../rules/conclude.js';
import type { Node } from '../rules/model.js';
import { runThrough } from '../runtime/middleware.js';
import type { ResourceScope } from '../runtime/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import { isThenable } from '../values/check.js';
import type { Codec } from '../values/serializer.js';
import { Context, type Host, type Order } from './context.js';
import { expandMap, expandWorkflow, siteInside } from './expansion.js';

/** Whether this process has the code for a job. */
export function canRun(registry: Registry, { class: stored, spec }: Node): boolean {
  if (spec.external) return true;
  if (spec.task) {
    const workflow = registry.get(spec.task.workflow);
    return isWorkflowClass(workflow) && spec.task.method in workflow.prototype;
  }
  return spec.kind === 'workflow' || spec.map?.of === 'workflow'
    ? isWorkflowClass(registry.get(stored))
    : isJobClass(registry.get(stored));
}

/** Stands for a task or an external step, which have no class of their own. */
class BareJob extends Job {
  static readonly [BUILT_IN] = true;
  perform!: () => unknown;
}

export class Execution {
  readonly #runtime: Runtime;
  readonly #assignment: Assignment;
  readonly #codec: Codec;
  readonly #host: Host;
  readonly #context: Context;
  #job: Job | undefined;
  /** Only an error from the job's own code may be a passing one. */
  #isInUserCode = false;

  constructor(runtime: Runtime, assignment: Assignment, codec: Codec, host: Host, resources: ResourceScope) {
    this.#runtime = runtime;
    this.#assignment = assignment;
    this.#codec = codec;
    this.#host = host;
    this.#context = new Context(assignment, codec, host, resources);
  }

  /** Never rejects. */
  async run(): Promise<Outcome> {
    const { kind } = this.#assignment.node.spec;
    try {
      return await (kind === 'map' || kind === 'workflow' ? this.#expand(kind) : this.#perform());
    } catch (error) {
      // An aborted attempt is judged by why it was aborted, so shouldRetry is not asked about this error as well.
      return await this.fail(error, this.#isInUserCode && !this.#host.signal.aborted);
    } finally {
      const { resources } = this.#context;
      if (resources) await resources.dispose((error) => this.#runtime.warn('Could not dispose of a resource', error));
    }
  }

  /** A timeout is worth a retry wherever the job has got to, even if it has returned since. */
  async fail(thrown: unknown, mayPass = true): Promise<Outcome> {
    if (isGushError(thrown, 'GUSH_UNREADABLE_VALUE')) return { is: 'declined', why: thrown.message };
    let mayRetry = mayPass && !(thrown instanceof AbortJob || isGushError(thrown, 'GUSH_ABORTED'));
    try {
      if (mayRetry && this.#job?.shouldRetry) mayRetry = (await this.#job.shouldRetry(thrown)) !== false;
    } catch (error) {
      this.#runtime.warn('shouldRetry() threw, so the job is retried as if it had none', error, {
        job: this.#context.name,
      });
    }
    return { is: 'failed', error: this.#codec.encodeError(thrown, this.#context.name), mayRetry, thrown };
  }

  #expand(kind: 'map' | 'workflow'): Promise<Outcome> {
    const { node } = this.#assignment;
    const site = siteInside(this.#runtime, this.#assignment, this.#context, this.#codec);
    if (kind === 'map') return expandMap(this.#runtime, this.#assignment, this.#context, site);
    const { args, item } = this.#context.input;
    return expandWorkflow(this.#runtime, node.class, node.spec.item === undefined ? args : [item], site);
  }

  async #perform(): Promise<Outcome> {
    const context = this.#context;
    const { node, flow } = this.#assignment;
    const { registry, config, middleware } = this.#runtime;
    const jobClass = node.spec.task || node.spec.external ? BareJob : registry.job(node.class);
    // Decoded before any of the job's code runs, so that a value which cannot be read has no effects.
    const { input } = context;
    if (node.spec.pipes && 'params' in jobClass)
      input.params = await validate(jobClass.params, input.params, 'params', node.name);
    context.decodeParams();

    this.#isInUserCode = true;
    const made = makeJob(jobClass, context, config.instantiate);
    const job = made instanceof Promise ? await made : made;
    this.#job = job;
    if (node.spec.task) job.perform = () => this.#callTask(job);
    if (node.spec.external) {
      // Middleware sees only the turn that has the outcome, and so sees an attempt once.
      const turn = await takeTurn(this.#runtime, this.#assignment, input);
      if (typeof turn !== 'function') return turn;
      job.perform = turn;
    }
    const label = node.record.label === undefined ? labelOf(job) : undefined;
    if (label !== undefined) this.#host.label(label);
    if (job.shouldRun && (await job.shouldRun()) === false) return { is: 'skipped' };
    let returned =
      middleware.run.length === 0
        ? job.perform()
        : runThrough(
            middleware.run,
            job,
            {
              class: node.class,
              queue: node.queue,
              flow: { id: flow.id, name: flow.name, headers: flow.headers ?? {} },
            },
            () => job.perform(),
          );
    if (isThenable(returned)) returned = await returned;
    this.#isInUserCode = false;
    return context.orders ? this.#obey(context.orders, returned) : this.#succeed(returned);
  }

  #callTask(job: Job): unknown {
    const { workflow, method } = this.#assignment.node.spec.task!;
    const { workflowId: id, globals, input } = this.#context;
    const instance = construct(this.#runtime.registry.workflow(workflow), { id, globals, job });
    return (instance as unknown as Record<string, (...args: unknown[]) => unknown>)[method]!(...input.args!);
  }

  #succeed(returned: unknown): Outcome {
    const { given, name } = this.#context;
    if (given && returned !== undefined)
      throw new DefinitionError(`${name} both called output() and returned a value. Do one.`);
    const value = given ? given.value : returned;
    return {
      is: 'succeeded',
      output: value === undefined || value === null ? null : this.#codec.encode(value, name, 'output'),
    };
  }

  #obey(orders: Order[], returned: unknown): Outcome | Promise<Outcome> {
    const { name } = this.#context;
    const ignored = orders.find((order) => order !== returned);
    if (ignored)
      throw new DefinitionError(
        `${name} called ${ignored.is}() and did not return it. Write: return this.${ignored.is}(…).`,
      );
    const order = orders[0]!;
    if (order.is === 'snooze') return { is: 'snoozed', delay: order.delay };
    if (order.is === 'skip')
      return { is: 'skipped', reason: order.reason && this.#codec.encode(order.reason, name, 'reason') };
    return expandWorkflow(
      this.#runtime,
      order.workflow,
      order.args,
      siteInside(this.#runtime, this.#assignment, this.#context, this.#codec),
    );
  }
}
