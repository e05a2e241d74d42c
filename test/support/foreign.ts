import { createPostgresBackend, type Processor, Queue, Worker } from 'bullmq';

export interface Address {
  queue: string;
  prefix?: string;
  schema?: string;
}

/** A plain BullMQ queue, as a team that knows nothing of gush would have it. `atEnd` is given what closes it. */
export async function plainQueue(url: string, address: Address, atEnd: (close: () => Promise<void>) => void) {
  const { queue: name, prefix, schema } = address;
  const isRedis = url.startsWith('redis');
  const { hostname: host, port } = new URL(url);
  const options: any = isRedis
    ? { prefix, connection: { host, port: Number(port) } }
    : { connection: { connectionString: url, schema, migrate: true, max: 3 } };
  const factory: any = isRedis ? undefined : createPostgresBackend;
  const queue = new Queue(name, options, factory).on('error', () => {});
  atEnd(() => queue.close());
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
      atEnd(() => worker.close(true));
      return worker;
    },
  };
}
