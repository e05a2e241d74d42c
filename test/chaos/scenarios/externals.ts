import { setTimeout as sleep } from 'node:timers/promises';
import { plainQueue } from '../../support/foreign.ts';
import { dropForeign } from '../../support/raw.ts';
import { ending } from '../flows.ts';
import type { Random } from '../random.ts';
import { persist, type World } from '../world.ts';
import type { Scenario } from './index.ts';

/** Chains of external steps for a plain BullMQ worker, which fails the first job of each `flaky` step. */
export function externals(world: World, random: Random): Scenario {
  const { ledger, gush, server, options } = world;
  if (options.backend === 'sqlite') return { async finish() {} };
  /** The foreign jobs that ran, by `flow step`. */
  const ids = new Map<string, string[]>();
  const closers: (() => unknown)[] = [];
  const close = () => Promise.all(closers.splice(0).map((end) => end()));
  let foreign: Awaited<ReturnType<typeof plainQueue>>;
  let started = 0;

  async function play(id: string) {
    await persist(() => world.ask(random, 'startOutsourced', id));
    const flow = await ending(world, await persist(() => gush.find(id)));
    if (flow.error?.name === 'WorkerLost') return;
    if (flow.output !== 3) ledger.fail(`${id} is ${flow.status} with ${JSON.stringify(flow.error ?? flow.output)}`);
    for (const { name, attempts } of await persist(() => flow.jobs())) {
      const counts = [attempts, ids.get(`${id} ${name}`)?.length];
      if (counts.some((count) => count !== (name === 'flaky' ? 2 : 1)))
        ledger.fail(`${id}: ${name} had ${counts[0]} attempts and ${counts[1]} foreign jobs`);
      world.count('external steps');
    }
  }

  return {
    async prepare() {
      world.cleanups.push(close);
      foreign = await plainQueue(server.url, { queue: 'outsourced' }, (end) => closers.push(end));
      const work = async ({ id, name, data }: any) => {
        const known = [...new Set([...(ids.get(`${data.flow} ${name}`) ?? []), id])];
        ids.set(`${data.flow} ${name}`, known);
        await sleep(random.int(0, 60));
        if (name === 'flaky' && id === known[0]) throw new Error('As planned.');
        return data.count + 1;
      };
      // A restart of the server may cost this worker its locks too.
      foreign.work(work, { lockDuration: 4000, stalledInterval: 1000, maxStalledCount: 1000, runRetryDelay: 200 });
    },
    async advance() {
      const id = `outsourced-${++started}`;
      void world.track(id, play(id));
    },
    async finish() {
      for (const giveUpAt = performance.now() + 30_000; (await foreign.size()) > 0; await sleep(100))
        if (performance.now() > giveUpAt) return ledger.fail('Foreign jobs were left in their queue');
      await close();
      await dropForeign(server.url);
    },
  };
}
