/** What kind of Redis this is, and whether gush can trust it with flows. */
import type { Finding } from '../../engine/backend.js';
import { ACL_CURE } from './failures.js';
import type { Keyspace } from './keyspace.js';

/** Lua has no rollback, so a command that the user's ACL forbids must not come to light halfway through a write. */
const WRITE_COMMANDS = `
  TIME, UNLINK key, EXISTS key, PERSIST key, RENAME key key, SETRANGE key 0 x, LLEN key, LPOP key,
  HSET key x x, HSETNX key x x, HGET key x, HMGET key x, HDEL key x, HEXISTS key x, HINCRBY key x 1,
  ZADD key 1 x, ZREM key x, ZRANGE key 0 0, SADD key x, SREM key x, SCARD key, SISMEMBER key x`.split(',');

export interface Server {
  /** Empty before Redis 7. */
  version: string;
  format: number;
  denied: string;
  /** The fields of INFO, as far as the server shows them. */
  info: Record<string, string | undefined>;
}

export async function inspect(keyspace: Keyspace): Promise<Server> {
  const reply = await keyspace.run('inspect', WRITE_COMMANDS);
  const server = { version: reply.text(), format: Number(reply.text()), denied: reply.text() };
  const fields = [...reply.text().matchAll(/^(\w+):(.*)/gm)].map(([, name, value]) => [name, value]);
  return { ...server, info: fields.length > 0 ? Object.fromEntries(fields) : await infoFromConfig(keyspace) };
}

/** Hosted services hide one or the other, and some both. */
async function infoFromConfig(keyspace: Keyspace): Promise<Server['info']> {
  const read = async (name: string): Promise<string | undefined> => {
    const pair = await keyspace.call((client) => client.config('GET', name)).catch(() => []);
    return (pair as string[])[1];
  };
  const [maxmemory, policy, appendonly] = await Promise.all(['maxmemory', 'maxmemory-policy', 'appendonly'].map(read));
  return { maxmemory, maxmemory_policy: policy, aof_enabled: appendonly && (appendonly === 'yes' ? '1' : '0') };
}

function checkVersion({ version, info }: Server): Finding {
  // Valkey gives itself out as Redis 7.2.
  const product = info.valkey_version ? `Valkey ${info.valkey_version}` : `Redis ${version}`;
  if (version) return { check: 'version', level: 'ok', message: `${product}.` };
  const message = `It is ${info.redis_version ? `version ${info.redis_version}` : 'older than version 7'}.`;
  return { check: 'version', level: 'error', message, cure: 'Upgrade to Redis 7 or newer.' };
}

function checkEviction({ info: { maxmemory, maxmemory_policy: policy } }: Server): Finding {
  const check = 'eviction';
  const cure = 'Set maxmemory-policy to noeviction, or give gush a Redis of its own.';
  if (policy === undefined) return { check, level: 'warning', message: 'The server hides its eviction policy.', cure };
  if (!policy.startsWith('allkeys')) return { check, level: 'ok', message: `The policy ${policy} never evicts flows.` };
  if (maxmemory === '0') {
    return { check, level: 'warning', message: `The policy ${policy} will evict flows if maxmemory is set.`, cure };
  }
  return { check, level: 'error', message: `Its policy ${policy} would delete flows when memory runs short.`, cure };
}

function checkPermissions({ denied }: Server): Finding[] {
  if (!denied) return [];
  return [{ check: 'permissions', level: 'error', message: `This user may not run ${denied}.`, cure: ACL_CURE }];
}

function checkPersistence({ info }: Server): Finding {
  const check = 'persistence';
  if (info.aof_enabled === '1') return { check, level: 'ok', message: 'The append-only file is on.' };
  const message =
    info.aof_enabled === undefined
      ? 'The server hides its persistence settings.'
      : 'The append-only file is off, so a crash of Redis loses all that came after its last snapshot.';
  return { check, level: 'warning', message, cure: 'Set appendonly to yes.' };
}

function checkWritable({ info }: Server): Finding[] {
  if (info.role === 'slave') {
    return [{ check: 'role', level: 'error', message: 'This server is a replica.', cure: 'Connect to the primary.' }];
  }
  const used = Number(info.used_memory) / Number(info.maxmemory);
  if (!Number.isFinite(used) || used < 0.9) return [];
  const message = `Redis uses ${Math.round(used * 100)}% of its memory limit, past which no flow can be created or run.`;
  const cure = 'Raise maxmemory, or set a ttl and run "gush expire".';
  return [{ check: 'memory', level: used < 1 ? 'warning' : 'error', message, cure }];
}

/** The reason, if there is one, not to use this server at all. */
export function objectionTo(server: Server): Finding | undefined {
  return [checkVersion(server), checkEviction(server), ...checkPermissions(server)].find(
    ({ level }) => level === 'error',
  );
}

export async function diagnose(keyspace: Keyspace): Promise<Finding[]> {
  const server = await inspect(keyspace);
  const checks = [checkVersion, checkEviction, checkPersistence, checkPermissions, checkWritable];
  return checks.flatMap((check) => check(server));
}
