import { play } from '../flows.ts';
import { LIMIT, randomPlan, sizeOf } from '../plans.ts';
import type { Random } from '../random.ts';
import type { World } from '../world.ts';
import type { Scenario } from './index.ts';

/** In jobs. The faults wait while it is reached, so that they keep step with the work on any machine. */
const MOST_IN_FLIGHT = 4000;

/** Random graphs, until enough jobs have run. */
export function graphs(world: World, random: Random): Scenario {
  const inFlight = new Set<Promise<void>>();
  let flows = 0;
  let planned = 0;
  const done = () => world.figures.jobs ?? 0;

  async function advance(share: number) {
    while (done() + planned < share * world.options.jobs) {
      while (planned >= MOST_IN_FLIGHT) await Promise.race(inFlight);
      const id = `graph-${++flows}`;
      const own = random.fork(id);
      const plan = randomPlan(own, own.chance(12) ? 'saga' : 'any');
      planned += sizeOf(plan);
      const tracked: Promise<void> = world.track(id, play(world, own, id, plan)).then(() => {
        planned -= sizeOf(plan);
        inFlight.delete(tracked);
      });
      inFlight.add(tracked);
    }
  }

  return {
    advance,
    async finish() {
      do {
        await advance(1);
        await Promise.all(inFlight);
      } while (done() < world.options.jobs && world.ledger.violations.length === 0);
    },
    // A recorded result means that its worker had the lease, and so the key, all along.
    async audit() {
      for (const [key, spans] of world.ledger.limitedSpans) {
        const changes = spans
          .flatMap(
            ({ from, to }) =>
              [
                [from, 1],
                [to, -1],
              ] as const,
          )
          .sort((a, b) => a[0] - b[0]);
        let holders = 0;
        if (changes.some(([, change]) => (holders += change) > LIMIT))
          world.ledger.fail(`${holders} jobs ran at once under ${key}`);
        world.count('jobs under a limit', spans.length);
      }
    },
  };
}
