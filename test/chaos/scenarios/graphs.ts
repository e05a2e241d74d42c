import { play } from '../flows.ts';
import { LIMIT, randomPlan, sizeOf } from '../plans.ts';
import type { Random } from '../random.ts';
import type { World } from '../world.ts';
import type { Scenario } from './index.ts';

const MOST_IN_FLIGHT = 120;

/** Random graphs, until enough jobs have run. */
export function graphs(world: World, random: Random): Scenario {
  const inFlight = new Set<Promise<void>>();
  let flows = 0;
  /** The jobs that have run, and those planned in flows that have not ended. */
  let jobs = 0;

  async function advance(share: number) {
    while (jobs < share * world.options.jobs) {
      if (inFlight.size >= MOST_IN_FLIGHT) await Promise.race(inFlight);
      const id = `graph-${++flows}`;
      const own = random.fork(id);
      const plan = randomPlan(own, own.chance(12) ? 'saga' : 'any');
      jobs += sizeOf(plan);
      const played = play(world, own, id, plan).then((ran) => (jobs += ran - sizeOf(plan)));
      const tracked: Promise<void> = world.track(id, played).then(() => void inFlight.delete(tracked));
      inFlight.add(tracked);
    }
  }

  return {
    // A little ahead, since the jobs of a failing flow do not all run.
    advance: (share) => advance(share * 1.02),
    async finish() {
      do {
        await advance(1);
        await Promise.all(inFlight);
      } while (jobs < world.options.jobs);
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
