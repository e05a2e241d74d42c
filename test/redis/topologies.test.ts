import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { creation, jobsOf } from '../../dist/contract/samples.js';
import { command, startCluster, startSentinel, until } from '../support/redis-topologies.js';
import { exercise, forThisTest, inProcess, open, persist } from './helpers.js';

describe('a cluster', () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  beforeAll(async () => {
    cluster = await startCluster();
  });
  afterAll(() => cluster.stop());

  const keyCounts = (namespace: string) =>
    Promise.all(cluster.servers.map(async (node) => (await command(node, 'KEYS', `*{${namespace}}*`)).length));

  test('keeps each namespace on one node, queues and large writes included', async () => {
    const homes = new Set<number>();
    for (const namespace of ['a', 'b', 'c']) {
      const backend = await open(cluster.connection, { namespace });
      await Promise.all(['one', 'two:2', '{three}'].map((queue, index) => exercise(backend, `f${index}`, queue)));
      await backend.queue.add(['d', 'e'].map((id) => ({ id, queue: 'one', priority: 0, leases: ['l'] })));
      await backend.store.write([creation('large', { insert: jobsOf(20_000) })]);
      expect(await backend.store.readJobs('large', [19_999], { outputs: false })).toHaveLength(1);
      const counts = await keyCounts(namespace);
      expect(counts.filter(Boolean)).toHaveLength(1);
      homes.add(counts.findIndex(Boolean));
    }
    expect(homes.size).toBe(3);
  });

  test('is found from the URL of any node', async () => {
    for (const [index, { url }] of cluster.servers.entries()) {
      const backend = await open(url, { namespace: 'by-url' });
      await exercise(backend, `f${index}`);
      expect(await backend.store.countFlows({})).toBe(index + 1);
    }
  });

  test('lets a process end once it has closed', async () => {
    const code = `
      const { store, queue, close } = await open();
      await store.subscribe(() => {});
      const consumer = queue.consume('q');
      await consumer.passOn();
      await consumer.wait();
      void consumer.wait();
      await close();`;
    expect(await inProcess(cluster.connection, code)).toEqual({ stdout: '', stderr: '' });
  });

  test('is found again after every node restarts', async () => {
    const backend = await open(cluster.connection, { namespace: 'restart' });
    await exercise(backend, 'before');
    await Promise.all(cluster.servers.map((node) => node.restart()));
    await exercise(backend, 'after');
    expect(await backend.store.countFlows({})).toBe(2);
  });
});

test('a Sentinel failover is followed by the store, the queue and subscribers', async () => {
  const topology = await forThisTest(startSentinel());
  const backend = await open(topology.connection);
  const heard: (string | null)[] = [];
  await backend.store.subscribe((notice) => heard.push(notice));
  await exercise(backend, 'before');

  // This one closes while it is looking for a primary, and must still be able to end.
  const leaver = inProcess(
    topology.connection,
    `const { store, close } = await open();
     await store.publish('leaver is in');
     while (await store.now().catch(() => false)) await new Promise((resolve) => setTimeout(resolve, 20));
     await close();`,
  );
  await until(() => heard.includes('leaver is in'));

  await topology.failOver();
  expect(await persist(() => backend.store.countFlows({}))).toBe(1);
  await exercise(backend, 'after');
  expect(heard).toContain(null);
  expect(await command(topology.replica, 'EXISTS', 'gush:{test}:f:after')).toBe(1);
  expect(await leaver).toEqual({ stdout: '', stderr: '' });
});
