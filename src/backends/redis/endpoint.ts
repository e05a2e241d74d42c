/** From a target to an ioredis client that is not yet connected. */
import { isIP } from 'node:net';
import { Cluster, type ClusterNode, type ClusterOptions, Redis, type RedisOptions } from 'ioredis';
import type { Target } from '../../engine/backend.js';
import { BackendError } from '../../engine/errors.js';

export type Endpoint = { options: RedisOptions } | { nodes: ClusterNode[]; options: ClusterOptions };

const retryDelay = (attempt: number): number => Math.min(50 * attempt, 400 + Math.random() * 400);

const DEFAULTS = {
  connectTimeout: 4000,
  // A primary that was demoted says so; connecting again finds the new one.
  reconnectOnError: (error: Error) => error.message.startsWith('READONLY'),
} satisfies RedisOptions;

/** The store depends on these, so a user's options cannot change them. */
const FIXED = {
  lazyConnect: true,
  // The engine decides what to send again, so a command fails as soon as its connection does.
  maxRetriesPerRequest: 0,
  autoResendUnfulfilledCommands: false,
  autoResubscribe: false,
  enableOfflineQueue: true,
  enableAutoPipelining: false,
  // The check needs INFO, and prints a warning without it. A server that is still loading says so to any command.
  enableReadyCheck: false,
  disconnectTimeout: 100,
  stringNumbers: false,
  replyMapping: 'legacy',
} satisfies RedisOptions;

export function endpointOf(target: Target): Endpoint {
  if ('url' in target) return { options: optionsOf(target.url) };
  if (!('connection' in target)) throw refusal(`A ${target.kind} target is not a Redis server.`);
  const { nodes, ...options } = target.connection;
  if (options.keyPrefix || (options.redisOptions as RedisOptions | undefined)?.keyPrefix) {
    throw refusal('The Redis option keyPrefix is not supported. Use the namespace setting instead.');
  }
  if (nodes === undefined) return { options };
  if (!Array.isArray(nodes) || nodes.length === 0) {
    throw refusal("connection.nodes must list some of the cluster's nodes, as in [{ host, port }].");
  }
  return { nodes: nodes as ClusterNode[], options };
}

function optionsOf(url: string): RedisOptions {
  try {
    // A bare "/", "?" or "#" in a password would make its first half the address.
    const { href, pathname, search, hash } = new URL(url);
    if (!/^\/?\d*$/.test(pathname) || `${search}${hash}`.includes('@')) throw new SyntaxError();
    // Unlike `url`, `href` has its scheme in lower case, without which ioredis would leave TLS off.
    const { host = '', port, db, username, password, tls, family } = new Redis(href, { lazyConnect: true }).options;
    // Hosted services route by the server's name, which Node sends only when told to.
    return { host, port, db, username, password, family, tls: tls && (isIP(host) ? {} : { servername: host }) };
  } catch {
    // Neither the URL nor the parser's error may be shown: both hold the password.
    throw refusal(
      'The Redis URL is not valid. Write redis://user:password@host:port/0, percent-encoding the password.',
    );
  }
}

function refusal(message: string): BackendError {
  return new BackendError(message, { transient: false });
}

/** The cluster that a single server turned out to belong to. */
export function clusterAround(options: RedisOptions): Endpoint {
  const { host, port, ...redisOptions } = options;
  return { nodes: [{ host, port }], options: { redisOptions } };
}

export function createClient(endpoint: Endpoint): Redis | Cluster {
  if (!('nodes' in endpoint)) {
    const retries = { retryStrategy: retryDelay, sentinelRetryStrategy: retryDelay };
    const sentinel = { failoverDetector: true, sentinelCommandTimeout: 1000 };
    return new Redis({ ...DEFAULTS, ...sentinel, ...endpoint.options, ...retries, ...FIXED });
  }
  return new Cluster(endpoint.nodes, {
    ...endpoint.options,
    lazyConnect: true,
    scaleReads: 'master',
    enableOfflineQueue: true,
    clusterRetryStrategy: retryDelay,
    redisOptions: { ...DEFAULTS, ...endpoint.options.redisOptions, ...FIXED },
  });
}

/** Says where an endpoint is, without its password. */
export function addressOf(endpoint: Endpoint): string {
  if ('nodes' in endpoint) return endpoint.nodes.map(nodeAddress).join(', ');
  const { sentinels, name, path } = endpoint.options;
  if (sentinels) return `${sentinels.map(nodeAddress).join(', ')} (Sentinel, "${name}")`;
  return path ?? nodeAddress(endpoint.options);
}

function nodeAddress(node: ClusterNode): string {
  if (typeof node === 'string') return node.replace(/^.*(@|\/\/)/s, '').replace(/[/?].*/s, '');
  const { host = 'localhost', port = 6379 } = typeof node === 'number' ? { port: node } : node;
  return `${host}:${port}`;
}
