/** A Redis database as JSON, and back. */
import { Redis } from 'ioredis';

export interface DumpedKey {
  key: string;
  type: string;
  value: any;
}

export async function withRedis<T>(url: string, use: (redis: Redis) => Promise<T>) {
  const redis = new Redis(url);
  try {
    return await use(redis);
  } finally {
    redis.disconnect();
  }
}

const READERS: Record<string, (redis: Redis, key: string) => Promise<unknown>> = {
  string: (redis, key) => redis.get(key),
  list: (redis, key) => redis.lrange(key, 0, -1),
  set: async (redis, key) => (await redis.smembers(key)).sort(),
  hash: async (redis, key) =>
    Object.fromEntries(Object.entries(await redis.hgetall(key)).sort(([a], [b]) => (a < b ? -1 : 1))),
  async zset(redis, key) {
    const members = await redis.zrange(key, '0', '-1');
    return Promise.all(members.map(async (member) => [member, Number(await redis.zscore(key, member))]));
  },
};

/** Leaves out streams: the only ones are BullMQ's logs of events, which nothing reads. */
export function dumpRedis(url: string, pattern = '*') {
  return withRedis(url, async (redis) => {
    const dump: DumpedKey[] = [];
    for (const key of (await redis.keys(pattern)).sort()) {
      const type = await redis.type(key);
      if (type !== 'stream') dump.push({ key, type, value: await READERS[type]!(redis, key) });
    }
    return dump;
  });
}

export function loadRedis(url: string, dump: DumpedKey[]) {
  return withRedis(url, (redis) =>
    Promise.all(
      dump.map(({ key, type, value }) => {
        if (type === 'string') return redis.set(key, value);
        if (type === 'hash') return redis.hset(key, value);
        if (type === 'zset') return redis.zadd(key, ...value.flatMap((pair: unknown[]) => pair.toReversed()));
        return type === 'set' ? redis.sadd(key, value) : redis.rpush(key, ...value);
      }),
    ),
  );
}
