import { Gush, Job, type Settings, Workflow } from 'gush';
import { expect, onTestFinished, test } from 'vitest';
import { command, startCluster, startSentinel, until } from '../support/redis-topologies.js';
import { forThisTest, server } from './helpers.js';

class Add extends Job<{ amount: number }> {
  perform() {
    return this.payloads.reduce((sum, { output }) => sum + (output as number), this.params.amount);
  }
}

class Diamond extends Workflow {
  configure() {
    const top = this.run(Add, { params: { amount: 1 }, queue: 'one' });
    const left = this.run(Add, { params: { amount: 10 }, after: top, queue: 'two' });
    const right = this.run(Add, { params: { amount: 100 }, after: top, queue: 'three' });
    return this.run(Add, { params: { amount: 1000 }, after: [left, right], queue: 'one' });
  }
}

function gushOn(settings: Settings): Gush {
  const gush = new Gush({ logger: 'silent', ...settings });
  gush.register(Add, Diamond);
  onTestFinished(() => gush.close());
  return gush;
}

test('a diamond runs over three queues on a cluster', async () => {
  const { connection } = await forThisTest(startCluster());
  await gushOn({ connection }).worker({ queues: ['one', 'three'] });
  await gushOn({ connection }).worker({ queues: ['two'] });
  const flow = await gushOn({ connection }).start(Diamond);
  expect(await flow.result()).toBe(1112);
});

test('a job that runs across a Sentinel failover runs once, and its flow finishes', async () => {
  const topology = await forThisTest(startSentinel());
  let runs = 0;
  let hasFailedOver = false;

  class Straddle extends Job {
    async perform() {
      runs++;
      await until(() => hasFailedOver);
      return 5;
    }
  }
  class Across extends Workflow {
    configure() {
      return this.run(Add, { params: { amount: 2 }, after: this.run(Straddle), queue: 'other' });
    }
  }

  const gush = gushOn({ connection: topology.connection, lockDuration: '60s' });
  gush.register(Straddle, Across);
  await gush.worker({ queues: ['gush', 'other'] });
  const result = (await gush.start(Across)).result();
  await until(() => runs > 0);
  await topology.failOver();
  hasFailedOver = true;
  expect(await result).toBe(7);
  expect(runs).toBe(1);
});

test('create fails at the memory limit and on a replica, and stores nothing', async () => {
  const redis = await server();
  const gush = gushOn({ url: redis.url });
  const { id } = await gush.create(Diamond);

  await command(redis, 'CONFIG', 'SET', 'maxmemory', 1);
  await expect(gush.create(Diamond)).rejects.toThrow('is at its memory limit');
  await (await gush.find(id)).destroy();

  await command(redis, 'CONFIG', 'SET', 'maxmemory', 0);
  expect(await gush.count()).toBe(0);
  const primary = await server();
  await command(redis, 'REPLICAOF', '127.0.0.1', primary.port);
  await expect(gush.create(Diamond)).rejects.toThrow('is a read-only replica');
});
