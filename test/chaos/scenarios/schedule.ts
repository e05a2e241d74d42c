import { ending } from '../flows.ts';
import type { Random } from '../random.ts';
import { persist, type World } from '../world.ts';
import type { Scenario } from './index.ts';

/** Every worker defines one schedule that fires each second, and makes up for times that were missed. */
export function schedule(world: World, random: Random): Scenario {
  const { ledger, gush } = world;
  return {
    async finish() {
      await persist(() => world.ask(random, 'pauseSchedule'));
      const flows = await persist(() => gush.list({ name: 'Tick', limit: Infinity }));
      const times = flows.map(({ id }) => Date.parse(id.slice('tick@'.length))).sort((a, b) => a - b);
      if (times.length < 2) ledger.fail(`The schedule fired ${times.length} times`);
      times.forEach((time, at) => {
        const gap = time - (times[at - 1] ?? time - 1000);
        if (gap !== 1000) ledger.fail(`The schedule fired ${gap} ms after its last time`);
        if (time > Date.now()) ledger.fail(`The schedule fired ${time - Date.now()} ms early`);
      });
      for (const flow of flows) {
        const { status, error } = await ending(world, flow);
        if (status !== 'finished' && error?.name !== 'WorkerLost') ledger.fail(`${flow.id} is ${status}`);
        ledger.review(flow.id, await persist(() => flow.jobs()), true);
      }
      world.count('scheduled flows', flows.length);
    },
    // A schedule's place in time is kept for good.
    async audit() {
      await gush.runtime.connection.store((store) => store.putEntry({ kind: 'schedule', key: 'tick', value: null }));
    },
  };
}
