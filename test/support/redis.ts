import { spawn } from 'node:child_process';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startServer } from './server.ts';

export { freePort, type RunningServer as RedisServer } from './server.ts';

/**
 * Starts a real redis-server on a free loopback port. Later arguments override earlier ones, so `extraArgs` may change
 * any default; as a function it is given the port.
 */
export async function startRedis(extraArgs: string[] | ((port: number) => string[]) = []) {
  const dir = await mkdtemp(join(tmpdir(), 'gush-redis-'));
  const config = join(dir, 'redis.conf');
  // A Sentinel refuses to start without a file that it can rewrite.
  await writeFile(config, '');
  return startServer({
    dir,
    url: (port) => `redis://127.0.0.1:${port}`,
    spawn(port) {
      const defaults = ['--port', `${port}`, '--bind', '127.0.0.1', '--dir', dir, '--save', '', '--appendonly', 'yes'];
      const args = [config, ...defaults, ...(typeof extraArgs === 'function' ? extraArgs(port) : extraArgs)];
      return spawn('redis-server', args, { stdio: ['ignore', 'pipe', 'pipe'] });
    },
    ready: /Ready to accept connections|Sentinel ID is/,
    signals: { stop: 'SIGKILL', restart: 'SIGTERM' },
  });
}
