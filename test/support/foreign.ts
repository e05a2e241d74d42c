import { createPostgresBackend, type Processor, Queue, Worker } from 'bullmq';
import { onTestFinished } from 'vitest';

export interface Address {
  queue: string;
  prefix?: string;
  schema?: string;
}

/** A plain BullMQ queue, as a team that knows nothing of gush would have it. Closed when the test ends. */
export async function plainQueue(url: string, address: Address) {
  const { queue: name, prefix, schema } = address;
  const isRedis = url.startsWith('redis');
  const { hostname: host, port } = new URL(url);
  const options: any = isRedis
    ? { prefix, connection: { host, port: Number(port) } }
    : { connection: { connectionString: url, schema, migrate: true, max: 3 } };
  const factory: any = isRedis ? undefined : createPostgresBackend;
  const queue = new Queue(name, options, factory).on('error', () => {});
  onTestFinished(() => queue.close());
  await queue.waitUntilReady();
  return {
    address,
    queue,
    /** How many jobs it holds, in any state. */
    size: async () => Object.values(await queue.getJobCounts()).reduce((sum, count) => sum + count, 0),
    /** Its settings would erase every result at once. */
    work(processor: Processor, more: object = {}) {
      const erasing = { removeOnComplete: { count: 0 }, removeOnFail: { count: 0 } };
      const worker = new Worker(name, processor, { ...options, ...erasing, concurrency: 10, ...more }, factory);
      worker.on('error', () => {});
      onTestFinished(() => worker.close(true));
      return worker;
    },
  };
}
