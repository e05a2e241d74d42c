import { expect, test } from 'vitest';
import { objectionTo } from '../../dist/backends/redis/server.js';
import { creation, heldLease, jobsOf, range } from '../../dist/contract/samples.js';
import { freePort } from '../support/redis.js';
import { command, startTlsRedis, until } from '../support/redis-topologies.js';
import { exercise, failureOf, forThisTest, inProcess, open, server, startProxy } from './helpers.js';

const USE_EVERYTHING = `
  const { store, queue, close } = await open();
  await store.subscribe(() => {});
  const consumer = queue.consume('q');
  await queue.add([{ id: 'd', queue: 'q', priority: 0, leases: ['l'] }]);
  await consumer.wait();
  console.log((await consumer.take()).leases[0]);
  void consumer.wait();
  await close();`;

async function levelsOf(url: string) {
  const findings = await (await open(url)).store.diagnose();
  return Object.fromEntries(findings.map(({ check, level }) => [check, level]));
}

test('a password works, and a wrong one is refused without being shown', async () => {
  const { port } = await server('--requirepass', 'p@ss/word');
  await exercise(await open(`redis://:p%40ss%2Fword@127.0.0.1:${port}`));

  for (const url of [`redis://:wrong-secret@127.0.0.1:${port}`, `redis://127.0.0.1:${port}`]) {
    const error = await failureOf(open(url));
    expect(error).toMatchObject({ code: 'GUSH_BACKEND', transient: false });
    expect(error.message).toContain(`127.0.0.1:${port} refused the user name or password`);
    expect(`${error.stack}${JSON.stringify(error)}${error.cause}`).not.toContain('wrong-secret');
  }
});

test('a malformed URL or option is refused without the password', async () => {
  const port = await freePort();
  for (const rest of ['/secret@host', '#secret@host', '?secret@host', '/secret']) {
    const { message } = await failureOf(open(`redis://127.0.0.1:${port}${rest}`));
    expect(message).toMatch(/^The Redis URL is not valid/);
    expect(message).not.toContain('secret');
  }
  await expect(open({ port, keyPrefix: 'app:' })).rejects.toThrow('Use the namespace setting');
  await expect(open({ nodes: [] })).rejects.toThrow('connection.nodes must list');
});

test('the ACL that errors recommend is enough, and a lesser one is refused before any write', async () => {
  const redis = await server();
  const rules = ['on', '>secret', '~gush:*', '&gush:*', '+@all', '-@dangerous', '+info'];
  await command(redis, 'ACL', 'SETUSER', 'app', ...rules);
  await command(redis, 'ACL', 'SETUSER', 'lesser', ...rules, '-hincrby');
  await command(redis, 'ACL', 'SETUSER', 'deaf', ...rules, 'resetchannels');
  const as = (user: string) => open(`redis://${user}:secret@127.0.0.1:${redis.port}`);

  await exercise(await as('app'));
  await expect(as('lesser')).rejects.toThrow(`may not run HINCRBY. Give the user "${rules.slice(2).join(' ')}"`);
  const { store } = await as('deaf');
  expect(await store.write([creation('g', { notice: 'lost' })])).toMatchObject([{ is: 'ok' }]);
  await expect(store.subscribe(() => {})).rejects.toThrow('&gush:*');
});

test('TLS works by option and by URL, and an unknown certificate is refused', async () => {
  const redis = await forThisTest(startTlsRedis());
  await exercise(await open(redis.connection));
  const { stdout } = await inProcess(redis.url, USE_EVERYTHING, { NODE_EXTRA_CA_CERTS: redis.caFile });
  expect(stdout).toBe('l\n');
  for (const url of [redis.url, redis.url.replace('rediss', 'REDISS'), ` ${redis.url}`]) {
    await expect(open(url)).rejects.toThrow(/self.signed certificate/);
  }
});

test('databases of one server are apart, and one that does not exist is refused', async () => {
  const { url } = await server();
  const [one, two] = [await open(`${url}/1`), await open(`${url}/2`)];
  const heard: (string | null)[] = [];
  await two.store.subscribe((notice) => heard.push(notice));
  await exercise(one);
  await two.store.publish('own');
  await until(() => heard.length > 0);
  expect(heard).toEqual(['own']);
  expect(await two.store.countFlows({})).toBe(0);
  await expect(open(`${url}/99`)).rejects.toThrow('DB index is out of range');
});

test('a server that would evict flows is refused, even if it hides INFO or CONFIG', async () => {
  for (const hidden of [[], ['--rename-command', 'INFO', ''], ['--rename-command', 'CONFIG', '']]) {
    const { url } = await server('--maxmemory', '100mb', '--maxmemory-policy', 'allkeys-lru', ...hidden);
    await expect(open(url)).rejects.toThrow(/allkeys-lru would delete flows.*Set maxmemory-policy to noeviction/);
  }
});

test('a server that hides both works, and nothing is printed', async () => {
  const { url } = await server('--rename-command', 'INFO', '', '--rename-command', 'CONFIG', '');
  expect(await inProcess(url, USE_EVERYTHING)).toEqual({ stdout: 'l\n', stderr: '' });
  expect(await levelsOf(url)).toEqual({ version: 'ok', eviction: 'warning', persistence: 'warning' });
});

test('diagnose reports version, eviction and persistence', async () => {
  expect(await levelsOf((await server()).url)).toEqual({ version: 'ok', eviction: 'ok', persistence: 'ok' });
  const { url } = await server('--appendonly', 'no', '--maxmemory-policy', 'allkeys-lfu');
  expect(await levelsOf(url)).toEqual({ version: 'ok', eviction: 'warning', persistence: 'warning' });
});

test('a server whose scripts know no version is older than 7, and is refused', () => {
  expect(objectionTo({ version: '', format: 0, denied: '', info: { redis_version: '6.2.14' } })).toMatchObject({
    message: 'It is version 6.2.14.',
    cure: 'Upgrade to Redis 7 or newer.',
  });
});

test('a newer format is refused', async () => {
  const redis = await server();
  await command(redis, 'SET', 'gush:{test}:format', 2);
  await expect(open(redis.url)).rejects.toMatchObject({ code: 'GUSH_FORMAT' });
});

test('a replica can be read, and refuses writes by name', async () => {
  const redis = await server();
  await exercise(await open(redis.url));
  await command(redis, 'REPLICAOF', '127.0.0.1', await freePort());
  const { store } = await open(redis.url);
  expect(await store.listFlows({}, { offset: 0, limit: 5, order: 'asc' })).toMatchObject([{ id: 'f' }]);
  expect(await levelsOf(redis.url)).toMatchObject({ role: 'error' });
  await expect(store.write([creation('g')])).rejects.toThrow('is a read-only replica');
});

test('at the memory limit nothing is half written, and flows can be read and removed', async () => {
  const redis = await server();
  const { store, queue } = await open(redis.url);
  const leases = range(5000).map((index) => heldLease(`l${index}`));
  await store.write([creation('f', { insert: jobsOf(3), open: leases })]);
  await command(redis, 'CONFIG', 'SET', 'maxmemory', 1);

  const keys = await command(redis, 'DBSIZE');
  for (const size of [3, 30_000]) {
    const error = await failureOf(store.write([creation('g', { insert: jobsOf(size) })]));
    expect(error).toMatchObject({ transient: false, message: expect.stringContaining('is at its memory limit') });
  }
  await expect(queue.add([{ id: 'd', queue: 'q', priority: 0, leases: ['l'] }])).rejects.toThrow('memory limit');
  expect(await command(redis, 'DBSIZE')).toBe(keys);

  const reopened = await open(redis.url);
  expect(await reopened.store.readJobs('f', [0, 1, 2], { outputs: false })).toEqual(jobsOf(3));
  expect(await levelsOf(redis.url)).toMatchObject({ memory: 'error' });
  const removal = { flow: 'f', epoch: 'e1', remove: true, close: leases.map(({ id }) => id) } as const;
  expect(await store.write([removal])).toMatchObject([{ is: 'ok' }]);
  expect(await command(redis, 'KEYS', '*')).toEqual(['gush:{test}:format']);
});

test('opening an unreachable or silent server fails with its address, and leaves nothing running', async () => {
  const silent = await forThisTest(startProxy((await server()).port));
  silent.silent = true;
  const closed = await freePort();
  const attempts = [closed, silent.port].flatMap((port) => {
    const node = { host: '127.0.0.1', port };
    const places = [
      `redis://:secret@127.0.0.1:${port}`,
      { nodes: [`redis://:secret@127.0.0.1:${port}`] },
      { sentinels: [node], name: 'main', password: 'secret' },
    ];
    return places.map(async (place) => {
      const { stdout, stderr } = await inProcess(place, 'await open().catch((error) => console.log(error.message));');
      expect(stdout).toContain(`Cannot reach Redis at 127.0.0.1:${port}`);
      expect(stdout).not.toContain('secret');
      expect(stderr).toBe('');
    });
  });
  await Promise.all(attempts);
});

test('reading the store does not load BullMQ', async () => {
  const { stdout } = await inProcess(
    (await server()).url,
    `import { createRequire } from 'node:module';
     const loaded = () => Object.keys(createRequire(process.cwd() + '/').cache).some((path) => path.includes('/node_modules/bullmq/'));
     const { store, queue, close } = await open();
     await store.countFlows({});
     const before = loaded();
     await queue.arePaused(['q']);
     console.log(before, loaded());
     await close();`,
    { FORCE_COLOR: '0' },
  );
  expect(stdout).toBe('false true\n');
});
