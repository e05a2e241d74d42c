import { type ChildProcess, execFile, execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { chown, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './redis.js';

export interface PostgresServer {
  url: string;
  port: number;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
  /** Shuts the server down, ending its sessions, and starts it on the same port with the same data. */
  restart(): Promise<void>;
}

/** Starts a real PostgreSQL on a free loopback port, with its default settings but for those given. */
export async function startPostgres(settings: Record<string, string | number> = {}): Promise<PostgresServer> {
  const bin = findBinaries();
  const dir = await mkdtemp(join(tmpdir(), 'gush-postgres-'));
  const user = serverUser();
  if (user) await chown(dir, user.uid, user.gid);
  const options = { ...user, cwd: dir, env: { ...process.env, LC_ALL: 'C' } };
  const layout = ['-D', dir, '-U', 'gush', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  await promisify(execFile)(join(bin, 'initdb'), layout, options);

  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: '', ...settings };
    const args = ['-D', dir, ...Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`])];
    const launch = () =>
      whenReady(spawn(join(bin, 'postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] }));
    try {
      let child = await launch();
      return {
        url: `postgres://gush@127.0.0.1:${port}/postgres`,
        port,
        async stop() {
          await end(child, 'SIGQUIT');
          await rm(dir, { recursive: true, force: true, maxRetries: 3 });
        },
        async restart() {
          await end(child, 'SIGINT');
          child = await launch();
        },
      };
    } catch (error) {
      // Another process may take the port between our look and the server's bind.
      if (attempt < 5 && String(error).includes('Address already in use')) continue;
      await rm(dir, { recursive: true, force: true });
      throw error;
    }
  }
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

function whenReady(child: ChildProcess): Promise<ChildProcess> {
  // Unlike SIGKILL, this lets the server end its own children and free its shared memory.
  const quit = () => child.kill('SIGQUIT');
  process.once('exit', quit);
  return new Promise((resolve, reject) => {
    let log = '';
    child.stderr!.on('data', (chunk: Buffer) => {
      log = (log + chunk.toString()).slice(-4000);
      if (log.includes('ready to accept')) resolve(child);
    });
    child.once('error', reject);
    child.once('close', () => {
      process.off('exit', quit);
      reject(new Error(`postgres ended before it was ready:\n${log}`));
    });
  });
}

async function end(child: ChildProcess, signal: NodeJS.Signals) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, 'close');
}
