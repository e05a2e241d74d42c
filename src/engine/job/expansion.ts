/** Building the sub-graph that a map, a sub-workflow or an expanding job becomes. */
import { buildWorkflow, checkArgs } from '../definition/build.js';
import { isJobClass } from '../definition/classes.js';
import { buildItems } from '../definition/map.js';
import { validate } from '../definition/schema.js';
import type { Site } from '../definition/site.js';
import { DEEPEST_NESTING } from '../definition/spec.js';
import { LimitError } from '../errors.js';
import { checkExternals } from '../external/step.js';
import type { Assignment } from '../rules/assignment.js';
import type { Outcome } from '../rules/conclude.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Codec } from '../values/serializer.js';
import type { Context } from './context.js';

export function siteInside(runtime: Runtime, { flow, node }: Assignment, context: Context, codec: Codec): Site {
  if (node.name.split('/').length > DEEPEST_NESTING) {
    throw new LimitError(`${node.name} nests sub-graphs more than ${DEEPEST_NESTING} deep. Give its recursion an end.`);
  }
  const site = runtime.siteFor({
    flowId: flow.id,
    prefix: `${node.name}/`,
    queue: node.queue,
    globals: context.globals,
    codec,
  });
  return { ...site, isQueueChosen: node.spec.queue !== undefined, inherited: node.spec.handsDown };
}

export async function expandWorkflow(runtime: Runtime, given: unknown, args: unknown, site: Site): Promise<Outcome> {
  const workflow = runtime.registry.workflow(given);
  site.mention(workflow);
  const blueprint = await buildWorkflow(workflow, await checkArgs(workflow, args), site);
  await checkExternals(runtime, blueprint);
  return { is: 'expanded', blueprint };
}

export async function expandMap(
  runtime: Runtime,
  { node, piped }: Assignment,
  context: Context,
  site: Site,
): Promise<Outcome> {
  const { map, pipes = [] } = node.spec;
  const [source, ...others] = piped[pipes.findIndex(({ path }) => path.length === 1 && path[0] === 'over')] ?? [];
  if (source && others.length === 0 && source.state !== 'succeeded') return { is: 'skipped' };
  const runnable = runtime.registry.get(node.class)!;
  const { input } = context;
  if (isJobClass(runnable) && 'params' in runnable && pipes.some(({ path }) => path[0] === 'params')) {
    input.params = await validate(runnable.params, input.params, 'params', node.name);
  }
  return { is: 'expanded', blueprint: await buildItems(node.name, map!, runnable, input, site) };
}
