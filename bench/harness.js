import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createJiti } from 'jiti';

export const CONCURRENCY = 100;
/** Four workers of each side would use up the default 100. */
const POSTGRES = { max_connections: 300 };

const jiti = createJiti(import.meta.url);
let namespaces = 0;

/** A fresh server with durable settings: Redis with `appendonly yes`, PostgreSQL as it commits by default. */
export async function startServer(backend) {
  if (backend === 'redis') return (await jiti.import('../test/support/redis.ts')).startRedis(['--appendonly', 'yes']);
  if (backend === 'postgres') return (await jiti.import('../test/support/postgres.ts')).startPostgres(POSTGRES);
  const folder = mkdtempSync(join(tmpdir(), 'gush-bench-'));
  return { url: `sqlite:${folder}/gush.db`, stop: async () => rmSync(folder, { recursive: true }) };
}

export async function withServer(backend, use) {
  const server = await startServer(backend);
  try {
    return await use(server);
  } finally {
    await server.stop();
  }
}

export function forkHelper(file, execArgv = []) {
  const child = fork(new URL(file, import.meta.url), { execArgv });
  const died = once(child, 'exit').then(([code]) => Promise.reject(new Error(`${file} exited with ${code}.`)));
  died.catch(() => {});
  return {
    pid: child.pid,
    async ask(...command) {
      child.send(command);
      return (await Promise.race([once(child, 'message'), died]))[0].result;
    },
    async end() {
      child.disconnect();
      await died.catch(() => {});
    },
  };
}

/** A side's submitter, with its worker in the same process or, given `workers`, that many in their own. */
export async function openSide(name, url, { workers = 0, profile, ...rest } = {}) {
  const options = { url, namespace: `bench${namespaces++}`, concurrency: CONCURRENCY, ...rest };
  const helpers = [];
  for (let at = 0; at <= workers; at++) {
    const helper = forkHelper('side.js', profile && name === 'gush' ? ['--cpu-prof', `--cpu-prof-dir=${profile}`] : []);
    await helper.ask('open', name, { ...options, submits: at === 0, works: workers === 0 || at > 0 });
    helpers.push(helper);
  }
  return {
    ask: (...command) => helpers[0].ask(...command),
    workers: helpers.slice(1),
    namespace: options.namespace,
    async close() {
      await Promise.all(helpers.map((helper) => helper.ask('close').then(() => helper.end())));
    },
  };
}

/** Passes a server's traffic through a process that holds each reply back for a millisecond. */
export async function delayed(url) {
  const helper = forkHelper('delay.js');
  const target = new URL(url);
  target.port = await helper.ask(Number(target.port));
  return { url: target.href, stop: () => helper.end() };
}
