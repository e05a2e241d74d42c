import { DefinitionError, ValidationError } from '../errors.js';
import { checkArguments, checkArray, checkBoolean, checkName, isThenable } from '../values/check.js';
import { parsePositiveDuration } from '../values/duration.js';
import { suggestion } from '../values/suggest.js';
import { Builder } from './builder.js';
import { construct, storedName } from './classes.js';
import type { JobClass } from './job.js';
import { validate } from './schema.js';
import type { Site } from './site.js';
import type { Blueprint } from './spec.js';
import type { AnyWorkflow, WorkflowClass, WorkflowContext } from './workflow.js';

/**
 * The arguments as `static args` gives them back. Without a schema they are counted only for a workflow that was asked
 * for by name, where no compiler has seen the call: a parameter's `?` is gone at run time, so the count may be too high.
 */
export async function checkArgs(workflow: WorkflowClass, given: unknown, isByName = false): Promise<unknown[]> {
  const name = storedName(workflow);
  const args = checkArguments(given, name);
  if ('args' in workflow) {
    return checkArray(await validate(workflow.args, args, 'args', name), `What static args of ${name} yields`);
  }
  const needed = (workflow.prototype as Partial<AnyWorkflow>).configure?.length ?? 0;
  if (!isByName || args.length >= needed) return args;
  throw new ValidationError(
    `${name} needs ${needed} argument${needed === 1 ? '' : 's'}, but got ${args.length}. Pass the rest, or give the parameters of its configure() default values.`,
  );
}

export async function buildWorkflow(workflow: WorkflowClass, args: unknown[], outer: Site): Promise<Blueprint> {
  const name = storedName(workflow);
  const { queue, failFast, timeout } = workflow as { queue?: unknown; failFast?: unknown; timeout?: unknown };
  const site =
    queue === undefined || outer.isQueueChosen
      ? outer
      : { ...outer, queue: checkName(queue, `static queue of ${name}`) };
  const builder = new Builder(workflow, site);
  const context: WorkflowContext = { id: site.flowId, globals: site.globals, builder };
  const instance = construct(workflow, context);
  if (typeof instance.configure !== 'function') {
    throw new DefinitionError(`${name} has no configure() method. Add one that calls this.run().`);
  }
  let returned = instance.configure(...(args as never[]));
  if (isThenable(returned)) returned = await returned;
  context.builder = undefined;
  const blueprint = await builder.finish(returned);
  if (site.params) checkParamNames(name, Object.keys(site.params), blueprint);
  if (failFast !== undefined) blueprint.failFast = checkBoolean(failFast, `static failFast of ${name}`);
  if (timeout !== undefined) blueprint.timeout = parsePositiveDuration(timeout, `static timeout of ${name}`);
  return blueprint;
}

/** The graph of `enqueue`: one job. */
export function buildSingle(jobClass: JobClass, options: object, site: Site): Promise<Blueprint> {
  const builder = new Builder(jobClass, site);
  return builder.finish(builder.run(jobClass, options));
}

function checkParamNames(workflow: string, given: string[], { jobs }: Blueprint): void {
  const takesParams = jobs.filter(({ spec }) => !spec.kind || spec.map?.of === 'job');
  const names = new Set(takesParams.map((job) => job.name));
  const unknown = given.find((name) => !names.has(name));
  if (unknown === undefined) return;
  throw new DefinitionError(
    `params names "${unknown}", but no such job of ${workflow} takes params.${suggestion(unknown, names)}`,
  );
}
