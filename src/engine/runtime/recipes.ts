import { buildSingle, buildWorkflow, checkArgs } from '../definition/build.js';
import { storedName } from '../definition/classes.js';
import { JOB_OPTIONS } from '../definition/options.js';
import type { Site } from '../definition/site.js';
import { checkObject, checkOptions } from '../values/check.js';
import { FLOW_OPTIONS, type Recipe } from './create.js';
import type { Runtime } from './runtime.js';

const CREATE_OPTIONS = [...FLOW_OPTIONS, 'args', 'params'];
const ENQUEUE_OPTIONS = [...FLOW_OPTIONS, ...JOB_OPTIONS, 'params', 'name'];

export async function workflowRecipe(runtime: Runtime, given: unknown, givenOptions: unknown = {}): Promise<Recipe> {
  const workflow = runtime.registry.workflow(given);
  const name = storedName(workflow);
  const options = checkOptions(givenOptions, CREATE_OPTIONS, `a flow of ${name}`);
  const params = options.params === undefined ? undefined : checkObject(options.params, 'params, by job name,');
  for (const job in params) checkObject(params[job], `params of ${job}`);
  runtime.registry.add(workflow);
  return {
    name,
    args: await checkArgs(workflow, options.args ?? [], typeof given === 'string'),
    options,
    params: params as Site['params'],
    build: (args, site) => buildWorkflow(workflow, args, site),
  };
}

export function jobRecipe(runtime: Runtime, given: unknown, givenOptions: unknown = {}): Recipe {
  const jobClass = runtime.registry.job(given);
  const name = storedName(jobClass);
  const { globals, id, ttl, unique, ...rest } = checkOptions(givenOptions, ENQUEUE_OPTIONS, name);
  return {
    name,
    args: [],
    options: { globals, id, ttl, unique },
    isSingle: true,
    build: (_args, site) => buildSingle(jobClass, rest, site),
  };
}
