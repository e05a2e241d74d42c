import { planFlow } from '../runtime/create.js';
import { jobRecipe } from '../runtime/recipes.js';
import type { Runtime } from '../runtime/runtime.js';
import { checkArray, checkObject } from '../values/check.js';
import { Flow } from './flow.js';

/** How many flows are on their way to the store at once. */
const IN_FLIGHT = 1000;

/** Takes a class and its entries, or entries that each name their `job`. */
export async function enqueueMany(runtime: Runtime, first: unknown, second: unknown): Promise<Flow[]> {
  const isMixed = second === undefined;
  const entries = checkArray(isMixed ? first : second, 'The entries of enqueueMany()');
  const plans = [];
  for (const [at, entry] of entries.entries()) {
    const { job, ...options } = checkObject(entry, `Entry ${at} of enqueueMany()`);
    plans.push(await planFlow(runtime, jobRecipe(runtime, job ?? first, options), true));
  }
  const flows: Flow[] = [];
  for (let at = 0; at < plans.length; at += IN_FLIGHT) {
    const stored = await Promise.all(plans.slice(at, at + IN_FLIGHT).map((store) => store()));
    for (const { flow, created } of stored) flows.push(new Flow(runtime, flow, created));
  }
  return flows;
}
