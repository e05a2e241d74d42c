import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import { vi } from 'vitest';
import { freePort, type RedisServer, startRedis } from './redis.js';

const HOST = '127.0.0.1';

/** Sends one command to a server on a connection of its own. */
export async function command(server: { port: number }, name: string, ...args: (string | number)[]): Promise<any> {
  const client = new Redis({ host: HOST, port: server.port, retryStrategy: null, enableReadyCheck: false });
  try {
    return await client.call(name, ...args);
  } finally {
    client.disconnect();
  }
}

/** Servers give no event for forming a cluster or agreeing on a primary. */
export async function until(check: () => Promise<boolean> | boolean): Promise<void> {
  await vi.waitUntil(check, { timeout: 45_000, interval: 25 });
}

async function stopAll(servers: RedisServer[]): Promise<void> {
  await Promise.all(servers.map((server) => server.stop()));
}

/** Three primaries that share the slots. `connection` is the gush setting of that name. */
export async function startCluster() {
  const servers: RedisServer[] = [];
  for (const [first, last] of [
    [0, 5460],
    [5461, 10_922],
    [10_923, 16_383],
  ] as const) {
    const bus = await freePort();
    const server = await startRedis(['--cluster-enabled', 'yes', '--cluster-port', `${bus}`]);
    await command(server, 'CLUSTER', 'ADDSLOTSRANGE', first, last);
    for (const earlier of servers) await command(earlier, 'CLUSTER', 'MEET', HOST, server.port, bus);
    servers.push(server);
  }
  for (const server of servers) {
    await until(async () => (await command(server, 'CLUSTER', 'INFO')).includes('cluster_state:ok'));
  }
  return {
    servers,
    connection: { nodes: servers.map(({ port }) => ({ host: HOST, port })) },
    stop: () => stopAll(servers),
  };
}

/** A primary, its replica and one Sentinel. */
export async function startSentinel() {
  const name = 'main';
  const primary = await startRedis(['--repl-diskless-sync-delay', '0']);
  const replica = await startRedis(['--replicaof', HOST, `${primary.port}`]);
  await until(async () => (await command(primary, 'INFO', 'replication')).includes('state=online'));
  const sentinel = await startRedis(['--sentinel']);
  await command(sentinel, 'SENTINEL', 'MONITOR', name, HOST, primary.port, 1);
  await command(sentinel, 'SENTINEL', 'SET', name, 'down-after-milliseconds', 2000, 'failover-timeout', 5000);
  await until(async () => {
    const [fields]: string[][] = await command(sentinel, 'SENTINEL', 'REPLICAS', name);
    return fields?.[fields.indexOf('master-link-status') + 1] === 'ok';
  });

  const offsetOf = async (server: RedisServer): Promise<number> =>
    Number(/master_repl_offset:(\d+)/.exec(await command(server, 'INFO', 'replication'))![1]);

  return {
    primary,
    replica,
    sentinel,
    connection: { sentinels: [{ host: HOST, port: sentinel.port }], name },
    /** Kills the primary once the replica has all that it acknowledged, and waits until the replica has taken over. */
    async failOver(): Promise<void> {
      await command(primary, 'CLIENT', 'PAUSE', 60_000, 'WRITE');
      await until(async () => (await offsetOf(replica)) >= (await offsetOf(primary)));
      await primary.stop();
      const primaryPort = async () => (await command(sentinel, 'SENTINEL', 'GET-MASTER-ADDR-BY-NAME', name))[1];
      await until(async () => Number(await primaryPort()) === replica.port);
    },
    stop: () => stopAll([sentinel, replica, primary]),
  };
}

/** A server that speaks only TLS. Trust it through `connection`, or by naming `caFile` in NODE_EXTRA_CA_CERTS. */
export async function startTlsRedis() {
  const dir = await mkdtemp(join(tmpdir(), 'gush-tls-'));
  const [caFile, keyFile] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const request = `req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=gush-test -addext subjectAltName=IP:${HOST}`;
  await promisify(execFile)('openssl', [...request.split(' '), '-keyout', keyFile, '-out', caFile]);
  const files = ['--tls-cert-file', caFile, '--tls-key-file', keyFile];
  const server = await startRedis((port) => [
    '--port',
    '0',
    '--tls-port',
    `${port}`,
    '--tls-auth-clients',
    'no',
    ...files,
  ]);
  return {
    url: `rediss://${HOST}:${server.port}`,
    port: server.port,
    caFile,
    connection: { host: HOST, port: server.port, tls: { ca: await readFile(caFile, 'utf8') } },
    async stop(): Promise<void> {
      await server.stop();
      await rm(dir, { recursive: true });
    },
  };
}
