import { type Created, planFlow } from '../runtime/create.js';
import { jobRecipe } from '../runtime/recipes.js';
import type { Runtime } from '../runtime/runtime.js';
import { checkArray, checkObject, checkOptions } from '../values/check.js';
import { Flow } from './flow.js';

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
  let isOver = false;
  const storing = plans.map((plan) =>
    runtime.turnstile.pass(async () => {
      if (isOver) return undefined;
      const { flow, created } = await plan();
      return new Flow(runtime, flow, created);
    }),
  );
  const results = await (settled ? Promise.allSettled(storing) : Promise.all(storing).finally(() => (isOver = true)));
  return results as Flow[] | PromiseSettledResult<Flow>[];
}
