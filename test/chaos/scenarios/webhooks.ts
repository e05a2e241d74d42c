import { setTimeout as sleep } from 'node:timers/promises';
import { startReceiver } from '../../support/receiver.ts';
import type { Random } from '../random.ts';
import { persist, type World } from '../world.ts';
import type { Scenario } from './index.ts';

/** The end of every flow goes to a target that often refuses or hangs, and must get through in the end. */
export function webhooks(world: World, random: Random): Scenario {
  const { ledger, gush } = world;
  const taken = new Set<string>();
  /** The body under each webhook id. */
  const bodies = new Map<string, string>();
  let isHealthy = false;

  return {
    async prepare() {
      const receiver = await startReceiver(
        (request) => {
          const { data } = receiver.verify(request);
          const id = request.headers['webhook-id']!;
          if ((bodies.get(id) ?? request.body) !== request.body) ledger.fail(`Two events were sent as ${id}`);
          bodies.set(id, request.body);
          if (!isHealthy && random.chance(20)) return random.chance(80) ? 500 : undefined;
          taken.add(data.flow.id);
          return 200;
        },
        (end) => world.cleanups.push(end),
      );
      world.settings.webhooks = [{ ...receiver.target, retries: 1000, backoff: '50ms', timeout: '2s' }];
    },
    async finish() {
      isHealthy = true;
      const deliveries = () => persist(() => gush.list({ name: 'gush.Webhook', limit: Infinity }));
      const unheard = () => [...world.ended].filter((id) => !taken.has(id));
      for (const giveUpAt = performance.now() + 60_000; performance.now() < giveUpAt; await sleep(100)) {
        const flows = await deliveries();
        // Like any job, one that has lost three workers fails, and waits for an operator.
        for (const flow of flows) if (flow.error?.name === 'WorkerLost') await persist(() => flow.retry());
        if (unheard().length === 0 && flows.every(({ status }) => status === 'finished')) break;
      }
      for (const id of unheard()) ledger.fail(`The end of ${id} was never delivered`);
      for (const { id, status } of await deliveries()) if (status !== 'finished') ledger.fail(`${id} is ${status}`);
      world.count('webhooks delivered', bodies.size);
    },
  };
}
