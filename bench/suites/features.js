/** What gush's own features cost, against gush without them. */
import { Redis } from 'ioredis';
import { setTimeout as sleep } from 'node:timers/promises';
import { Gush } from '../../dist/index.js';
import { measure } from '../compare.js';
import { openSide, withServer } from '../harness.js';
import { figure, megabytes, milliseconds, table, timed } from '../report.js';
import { range } from '../shapes.js';
import * as workflows from '../workflows.js';

/** Runs `use` with a client here and one worker in a process of its own. */
function withWorker(backend, use) {
  return withServer(backend, async ({ url }) => {
    const side = await openSide('gush', url, { workers: 1 });
    const gush = new Gush({ url, namespace: side.namespace }).register(workflows);
    await side.ask('run', 'fan', 1);
    await use({ gush, side, worker: side.workers[0], url });
    await gush.close();
    await side.close();
  });
}

async function commandsInFiveSeconds(url) {
  const redis = new Redis(url);
  const count = async () => Number(/total_commands_processed:(\d+)/.exec(await redis.info('stats'))[1]);
  const before = await count();
  await sleep(5000);
  const during = (await count()) - before;
  redis.disconnect();
  return during;
}

export default async function features(backend, settings) {
  const row = table(`Features, ${backend}`, ['What', 'Figure']);
  const time = async (workload) => (await measure(backend, ['gush'], workload, settings))[0];
  const share = (plain, other) =>
    `${milliseconds(other)}, ${Math.round((100 * plain) / other)}% of the plain fan's throughput`;

  const fan = await time({ shape: 'fan' });
  row('plain fan of 10,000', milliseconds(fan));
  row('encrypted', share(fan, await time({ shape: 'fan', variant: 'encrypted' })));
  row('traced', share(fan, await time({ shape: 'fan', variant: 'traced' })));
  row('map over 10,000', share(fan, await time({ command: ['call', 'map', 10_000] })));

  await withWorker(backend, async ({ side, worker }) => {
    await side.ask('call', 'map', 10_000);
    const [small, large] = [await side.ask('call', 'map', 10_000), await side.ask('call', 'map', 100_000)];
    const { peak } = await worker.ask('usage');
    row(
      'map over 100,000',
      `${milliseconds(large)}, ${figure(large / small)}× that over 10,000; worker's peak ${megabytes(peak)}`,
    );
    row('a skip down a chain of 100,000', milliseconds(await side.ask('call', 'skip', 100_000)));
  });

  await withWorker(backend, async ({ gush }) => {
    const wide = await gush.start(workflows.Shaped, { args: ['slow:100000'] });
    const waits = [];
    while (waits.length < 10)
      waits.push(await timed(async () => (await gush.start(workflows.Shaped, { args: ['single'] })).result()));
    row('a small flow behind a fan of 100,000 jobs of 20 ms, worst of 10', milliseconds(Math.max(...waits)));
    await wide.cancel();
  });

  await withWorker(backend, async ({ gush, worker, url }) => {
    const { cpu: before } = await sleep(10_000).then(() => worker.ask('usage'));
    const { cpu: after } = await sleep(20_000).then(() => worker.ask('usage'));
    row('an idle worker', `${figure((after.user + after.system - before.user - before.system) / 200_000)}% of a core`);
    if (backend !== 'redis') return;
    const idle = await commandsInFiveSeconds(url);
    const limit = { key: 'one', rate: { max: 1, per: '1h' } };
    await gush.enqueueMany(
      workflows.Sum,
      range(10_001).map(() => ({ limit })),
    );
    await sleep(1000);
    row(
      'Redis commands in 5 s',
      `${await commandsInFiveSeconds(url)} with 10,000 jobs waiting on a limit, ${idle} with none`,
    );
  });
}
