import { execFile, execFileSync, spawn, spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { chown, mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { startServer } from './server.ts';

export type { RunningServer as PostgresServer } from './server.ts';

/** Starts a real PostgreSQL on a free loopback port, with its default settings but for those given. */
export async function startPostgres(settings: Record<string, string | number> = {}) {
  const bin = findBinaries();
  const dir = await mkdtemp(join(tmpdir(), 'gush-postgres-'));
  const user = serverUser();
  if (user) await chown(dir, user.uid, user.gid);
  const options = { ...user, cwd: dir, env: { ...process.env, LC_ALL: 'C' } };
  const layout = ['-D', dir, '-U', 'gush', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  await promisify(execFile)(join(bin, 'initdb'), layout, options);
  return startServer({
    dir,
    url: (port) => `postgres://gush@127.0.0.1:${port}/postgres`,
    spawn(port) {
      const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: '', ...settings };
      const args = ['-D', dir, ...Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`])];
      return spawn(join(bin, 'postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
    },
    ready: /ready to accept/,
    // Unlike SIGKILL, SIGQUIT lets the server end its own children and free its shared memory.
    signals: { stop: 'SIGQUIT', restart: 'SIGINT' },
  });
}

function findBinaries(): string {
  const versionsIn = (parent: string, pattern: RegExp) =>
    (existsSync(parent) ? readdirSync(parent) : [])
      .filter((name) => pattern.test(name))
      .toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }))
      .map((name) => join(parent, name, 'bin'));
  const found = [
    ...versionsIn('/usr/lib/postgresql', /^\d/),
    spawnSync('pg_config', ['--bindir'], { encoding: 'utf8' }).stdout?.trim(),
    ...versionsIn('/opt/homebrew/opt', /^postgresql/),
    ...versionsIn('/usr/local/opt', /^postgresql/),
    ...(process.env.PATH ?? '').split(delimiter),
  ].find((folder) => folder && ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))));
  if (!found) throw new Error('Cannot find initdb and postgres. Install the PostgreSQL server, version 14 or newer.');
  return found;
}

/** PostgreSQL refuses to run as root. */
function serverUser() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}
