import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface RedisServer {
  url: string;
  port: number;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
  /** Shuts the server down in good order and starts it on the same port with the same data. */
  restart(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/**
 * Starts a real redis-server on a free loopback port. Later arguments override earlier ones, so `extraArgs` may change
 * any default; as a function it is given the port.
 */
export async function startRedis(extraArgs: string[] | ((port: number) => string[]) = []): Promise<RedisServer> {
  const dir = await mkdtemp(join(tmpdir(), 'gush-redis-'));
  const config = join(dir, 'redis.conf');
  // A Sentinel refuses to start without a file that it can rewrite.
  await writeFile(config, '');

  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    const defaults = ['--port', `${port}`, '--bind', '127.0.0.1', '--dir', dir, '--save', '', '--appendonly', 'yes'];
    const args = [config, ...defaults, ...(typeof extraArgs === 'function' ? extraArgs(port) : extraArgs)];
    try {
      let child = await launch(args);
      return {
        url: `redis://127.0.0.1:${port}`,
        port,
        async stop() {
          await end(child, 'SIGKILL');
          await rm(dir, { recursive: true, force: true, maxRetries: 3 });
        },
        async restart() {
          await end(child, 'SIGTERM');
          child = await launch(args);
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

function launch(args: string[]): Promise<ChildProcess> {
  const child = spawn('redis-server', args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const kill = (): boolean => child.kill('SIGKILL');
  process.once('exit', kill);
  return new Promise((resolve, reject) => {
    let log = '';
    const read = (chunk: Buffer): void => {
      log = (log + chunk.toString()).slice(-4000);
      if (/Ready to accept connections|Sentinel ID is/.test(log)) resolve(child);
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.once('error', (cause) => {
      reject(new Error('Cannot run redis-server. Install Redis 7 or newer and put it on the PATH.', { cause }));
    });
    child.once('close', () => {
      process.off('exit', kill);
      reject(new Error(`redis-server ended before it was ready:\n${log}`));
    });
  });
}

async function end(child: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, 'close');
}
