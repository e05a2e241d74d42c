/** How each operation grows with a flow's size. `--only` picks sizes, as in `--only '^10000$'`. */
import assert from 'node:assert/strict';
import { Redis } from 'ioredis';
import { Gush } from '../../dist/index.js';
import { render } from '../../dist/viz/index.js';
import { openSide, withServer } from '../harness.js';
import { figure, megabytes, milliseconds, table, timed } from '../report.js';
import { shape } from '../shapes.js';
import * as workflows from '../workflows.js';

const SIZES = [10_000, 100_000, 1_000_000];
const STEPS = ['create', 'run', 'show', 'viz', 'retry', 'rm', 'expire'];

async function measure(gush, size, watch) {
  const name = `fan:${size - 2}`;
  const times = {};
  let flow;
  shape(name);
  times.create = await timed(async () => (flow = await gush.create(workflows.Shaped, { args: [name] })));
  times.run = await timed(async () => assert.equal(await (await flow.start()).result(), 2 * size - 3));
  await watch.afterRun(size);
  times.show = await timed(async () => assert.equal((await flow.jobs()).length, size));
  times.viz = await timed(async () => render(await flow.graph()));
  times.rm = await timed(() => flow.destroy());
  const failed = await (await gush.start(workflows.Cascade, { args: ['fail', size], ttl: '0s' })).wait();
  times.retry = await timed(() => failed.retry());
  await failed.wait();
  times.expire = await timed(async () => assert.equal(await gush.expire(), 1));
  return times;
}

/** Redis's own account of its longest call and its memory. */
export async function watchRedis(url) {
  const redis = new Redis(url);
  await redis.config('SET', 'slowlog-log-slower-than', 1000, 'slowlog-max-len', 100_000);
  return {
    memory: async () =>
      Number(/used_memory:(\d+)/.exec(await redis.info('memory'))[1]) -
      Number(/mem_aof_buffer:(\d+)/.exec(await redis.info('memory'))[1]),
    longest: async () => (await redis.slowlog('GET', -1)).reduce((most, entry) => Math.max(most, entry[2] / 1000), 0),
    close: () => redis.disconnect(),
  };
}

export default async function scale(backend, { only }) {
  const extras = backend === 'redis' ? ['Longest Redis call', 'Bytes a job'] : [];
  const row = table(`Scale of one flow, ${backend}`, ['Jobs', ...STEPS, "Worker's peak", ...extras]);
  for (const size of SIZES.filter((each) => only.test(String(each)))) {
    await withServer(backend, async ({ url }) => {
      const side = await openSide('gush', url, { workers: 1 });
      const gush = new Gush({ url, namespace: side.namespace }).register(workflows);
      await measure(gush, SIZES[0], { afterRun() {} });
      const redis = backend === 'redis' ? await watchRedis(url) : undefined;
      const empty = await redis?.memory();
      let [peak, bytes] = [0, 0];
      const times = await measure(gush, size, {
        async afterRun() {
          ({ peak } = await side.workers[0].ask('usage'));
          if (redis) bytes = ((await redis.memory()) - empty) / size;
        },
      });
      const cells = redis ? [milliseconds(await redis.longest()), figure(bytes)] : [];
      row(figure(size), ...STEPS.map((step) => milliseconds(times[step])), megabytes(peak), ...cells);
      redis?.close();
      await gush.close();
      await side.close();
    });
  }
}
