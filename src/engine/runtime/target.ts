import { join, resolve } from 'node:path';
import type { Target } from '../backend.js';
import { SettingsError } from '../errors.js';
import { projectRoot } from './project.js';
import type { Config } from './settings.js';

const SERVER_KINDS: Record<string, 'redis' | 'postgres'> = {
  'redis:': 'redis',
  'rediss:': 'redis',
  'postgres:': 'postgres',
  'postgresql:': 'postgres',
};
const POSTGRES_OPTIONS = ['database', 'user', 'connectionString', 'ssl'];

/** A relative SQLite path counts from `folder`. The URL is never quoted, since it may hold a password. */
export function parseUrl(url: string, source: string, folder: string): Target {
  if (url.startsWith('sqlite:')) {
    const path = url.slice('sqlite:'.length).replace(/^\/\//, '');
    if (path === '') throw new SettingsError(`${source} names no file. Write sqlite:PATH or sqlite::memory:.`);
    return { kind: 'sqlite', path: path === ':memory:' ? path : resolve(folder, path) };
  }
  const kind = SERVER_KINDS[/^[a-z]+:(?=\/\/)/.exec(url)?.[0] ?? ''];
  if (!kind) throw new SettingsError(`${source} must begin with redis://, rediss://, postgres:// or sqlite:.`);
  // PostgreSQL allows an empty host, for a socket, which URL does not.
  const parsed = URL.parse(kind === 'postgres' ? url.replace('@/', '@localhost/') : url);
  // A bare / or # in a password ends the host early, and the pieces would be printed as the address.
  if (parsed && !(parsed.pathname + parsed.hash).includes('@')) return { kind, url };
  throw new SettingsError(`${source} is not a valid URL. Check its port, and percent-encode its password.`);
}

/** `home` is the folder of the Gushfile, or of the code that made the `Gush`. */
export function resolveTarget({ url, connection, backend }: Config, home: string): Target {
  const { env } = process;
  if (backend) return backend;
  if (url !== undefined) return parseUrl(url, 'The url', projectRoot(home));
  if (connection) return { kind: POSTGRES_OPTIONS.some((key) => key in connection) ? 'postgres' : 'redis', connection };
  if (!env.GUSH_URL && !env.REDIS_URL && env.REDIS_PROVIDER && !env[env.REDIS_PROVIDER]) {
    throw new SettingsError(
      'REDIS_PROVIDER must be the name of a variable that holds a URL, and no such variable is set.',
    );
  }
  const variable = ['GUSH_URL', env.REDIS_PROVIDER, 'REDIS_URL'].find((name) => name && env[name]);
  if (variable) return parseUrl(env[variable]!, variable, process.cwd());
  if (env.NODE_ENV === 'production') {
    throw new SettingsError(
      'No backend is set, and with NODE_ENV=production gush does not fall back on a local file: each container would get its own. Set GUSH_URL to a redis://, postgres:// or sqlite: URL.',
    );
  }
  return { kind: 'sqlite', path: join(projectRoot(home), '.gush', 'gush.db') };
}

/** Where a backend is, fit to print. */
export function describeTarget(target: Target): string {
  if (target.kind === 'sqlite') return `sqlite:${target.path}`;
  if (target.kind === 'custom') return target.module;
  if ('connection' in target) return `${target.kind} (the connection setting)`;
  const { protocol, host, pathname } = new URL(target.url.replace('@/', '@localhost/'));
  return `${protocol}//${host}${pathname}`;
}
