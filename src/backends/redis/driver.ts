import type { IQueueBackend } from 'bullmq';
import type { Driver } from '../bullmq/driver.js';
import type { ForeignDriver } from '../bullmq/foreign.js';
import type { Keyspace } from './keyspace.js';

/** The server was checked at open; BullMQ's own check needs INFO and prints its warnings. */
const UNCHECKED = { skipVersionCheck: true, skipWaitingForReady: true };

/** The sorted set on which BullMQ's consumers block. Adding a job puts a member in it. */
function markerOf(backend: IQueueBackend): string {
  return backend.toKey('marker');
}

/** BullMQ on the store's own connection, and in its hash slot. */
export function redisDriver({ connection, prefix }: Keyspace): Driver {
  return {
    async open(name, settings) {
      const { createRedisBackend } = await import('bullmq');
      const options = { ...settings, ...UNCHECKED, prefix: `${prefix}q` };
      return createRedisBackend(name, { ...options, connection: connection.client });
    },

    // BullMQ's `waitForJob` sends the same command, but its watchdog may reconnect after the backend has closed.
    doorbell(backend) {
      const blocking = connection.fork();
      return {
        wait: (seconds) => blocking.guard(() => blocking.client.bzpopmin(markerOf(backend), seconds)),
        close: async () => blocking.close(),
      };
    },

    passOn: (backend) => connection.client.zadd(markerOf(backend), 0, '0'),
    hush: (backend) => connection.client.del(markerOf(backend)),
    guard: (call) => connection.guard(call),
  };
}

export function redisForeignDriver({ connection }: Keyspace): ForeignDriver {
  return {
    async open({ queue, prefix }, isForEvents) {
      const { createRedisBackend } = await import('bullmq');
      const own = isForEvents ? connection.fork() : undefined;
      const options = { ...UNCHECKED, prefix, connection: (own ?? connection).client };
      const backend = createRedisBackend(queue, options);
      backend.on('error', () => {});
      return { backend, close: () => backend.close(true).finally(() => own?.close()) };
    },
    guard: (call) => connection.guard(call),
  };
}
