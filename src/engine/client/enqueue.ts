import { type Created, planFlow } from '../runtime/create.js';
import { jobRecipe } from '../runtime/recipes.js';
import type { Runtime } from '../runtime/runtime.js';
import { checkArray, checkObject, checkOptions } from '../values/check.js';
import { Flow } from './flow.js';

/** How many flows are on their way to the store at once. */
const IN_FLIGHT = 200;

/** Takes a class, its entries and options; or entries that each name their `job`, and options. */
export async function enqueueMany(runtime: Runtime, given: unknown[]): Promise<Flow[] | PromiseSettledResult<Flow>[]> {
  const [jobClass, entries, options = {}] = Array.isArray(given[0]) ? [undefined, ...given] : given;
  const { settled } = checkOptions(options, ['settled'], 'enqueueMany()');
  const plans: (() => Promise<Created>)[] = [];
  for (const [at, entry] of checkArray(entries, 'The entries of enqueueMany()').entries()) {
    try {
      const { job = jobClass, ...rest } = checkObject(entry, `Entry ${at} of enqueueMany()`);
      plans.push(await planFlow(runtime, jobRecipe(runtime, job, rest), true));
    } catch (error) {
      if (!settled) throw error;
      plans.push(() => Promise.reject(error));
    }
  }
  const store = async (plan: () => Promise<Created>): Promise<Flow> => {
    const { flow, created } = await plan();
    return new Flow(runtime, flow, created);
  };
  const results: unknown[] = [];
  for (let at = 0; at < plans.length; at += IN_FLIGHT) {
    const storing = plans.slice(at, at + IN_FLIGHT).map(store);
    results.push(...(await (settled ? Promise.allSettled(storing) : Promise.all(storing))));
  }
  return results as Flow[] | PromiseSettledResult<Flow>[];
}
