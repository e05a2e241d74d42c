import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { inspect, promisify } from 'node:util';
import { Gush } from 'gush';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { jobOf, Noop, refused, Simple, working } from './helpers.ts';

const IMPORT = `import { Gush, Job } from '${new URL('../../dist/index.js', import.meta.url).href}';`;

function folderWith(files: Record<string, string> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'gush-settings-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

async function node(file: string, cwd: string, env = {}) {
  return (await promisify(execFile)(process.execPath, [file], { cwd, env, timeout: 50_000 })).stdout.trim();
}

function setEnv(values: Record<string, string>) {
  for (const name of ['GUSH_URL', 'REDIS_PROVIDER', 'REDIS_URL']) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(values)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test.each<[object, string]>([
  [{ concurency: 5 }, 'Did you mean "concurrency"'],
  [{ concurrency: 0 }, 'a whole number of at least 1'],
  [{ ttl: 3600 }, 'a duration with a unit'],
  [{ lockDuration: 15 }, 'a duration with a unit'],
  [{ namespace: 'a b' }, 'namespace'],
  [{ logger: 'verbose' }, 'logger'],
  [{ url: 'sqlite::memory:', connection: {} }, 'Keep one'],
])('new Gush(%j) is refused', (settings, message) => expect(() => new Gush(settings)).toThrow(message));

test.each(['mysql://u:hunter2@127.0.0.1:1', 'redis://u:hunter2@127.0.0.1:port', 'redis://127.0.0.1:1/hunter2@x'])(
  'the URL %s is refused without its password',
  async (url) => {
    const gush = memoryGush({ url });
    const error = await gush.count().catch((thrown) => thrown);
    expect(error.name).toBe('SettingsError');
    expect(inspect([error, gush], { depth: 9 })).not.toContain('hunter2');
  },
);

describe('the backend', () => {
  test.each([
    [['url', 'GUSH_URL', 'NAMED', 'REDIS_URL']],
    [['GUSH_URL', 'NAMED', 'REDIS_URL']],
    [['NAMED', 'REDIS_URL']],
    [['REDIS_URL']],
  ])('is the first of %j', async (sources) => {
    const folder = folderWith();
    const { url, ...env } = Object.fromEntries(sources.map((name) => [name, `sqlite:${join(folder, name)}.db`]));
    setEnv({ ...env, ...(env.NAMED && { REDIS_PROVIDER: 'NAMED' }), NODE_ENV: 'production' });
    await memoryGush({ url }).count();
    expect(readdirSync(folder).filter((file) => file.endsWith('.db'))).toEqual([`${sources[0]}.db`]);
  });

  test('must be set in production, which is found out on first use', async () => {
    setEnv({ NODE_ENV: 'production' });
    const gush = memoryGush({ url: undefined });
    await refused(gush.count(), 'SettingsError', 'GUSH_URL');
    await refused(gush.worker(), 'SettingsError', 'NODE_ENV=production');
  });

  const COUNT = `${IMPORT}
    const gush = new Gush();
    await gush.enqueue(class Ping extends Job { perform() {} });
    console.log(await gush.count());
    await gush.close();`;

  test("is one file at the project's root, whatever the current folder or package", async () => {
    const root = folderWith({
      'package.json': '{}',
      'Gushfile.mjs': COUNT,
      'src/deep/app.mjs': COUNT,
      'web/package.json': '{}',
      'web/app.mjs': COUNT,
    });
    const elsewhere = folderWith();
    expect(await node('Gushfile.mjs', root)).toBe('1');
    expect(await node(join(root, 'src/deep/app.mjs'), elsewhere)).toBe('2');
    expect(await node('app.mjs', join(root, 'web'))).toBe('3');
    expect(existsSync(join(root, '.gush/gush.db'))).toBe(true);
    expect(readFileSync(join(root, '.gush/.gitignore'), 'utf8')).toContain('*');
    expect(readdirSync(elsewhere)).toEqual([]);
  });

  test('is not touched until it is used', async () => {
    const root = folderWith({ 'package.json': '{}', 'app.mjs': `${IMPORT} new Gush().on('*', () => {});` });
    await node('app.mjs', root);
    expect(readdirSync(root)).toEqual(['app.mjs', 'package.json']);
  });
});

test('two Gush objects share no class, flow, listener or middleware', async () => {
  const [one, other] = [await working(memoryGush()), await working(memoryGush())];
  const heard = vi.fn();
  one
    .register(
      Simple,
      jobOf('Same', () => 'one'),
    )
    .on('*', heard);
  one.use(() => 'intercepted');
  expect(await (await other.enqueue(jobOf('Same', () => 'other'))).result()).toBe('other');
  await refused(other.create('Simple'), 'UnknownClassError');
  expect([await one.count(), heard.mock.calls]).toEqual([0, []]);
});

test('a closed Gush says so, and may be closed again', async () => {
  const gush = await working(memoryGush());
  await gush.close();
  await gush.close();
  await refused(gush.enqueue(Noop), 'BackendError', 'closed');
  await refused(gush.worker(), 'BackendError', 'closed');
});

onEachBackend((backend) => {
  test('a process lives while it waits, and exits by itself after close()', async () => {
    const folder = folderWith({
      'app.mjs': `${IMPORT}
        class Ping extends Job { perform() { this.log('hi'); return 'pong'; } }
        const gush = new Gush({ namespace: '${backend.namespace}' });
        await gush.worker();
        await gush.enqueue(Ping, { wait: '1h' });
        const flow = await gush.enqueue(Ping, { wait: '50ms', timeout: '1h', limit: { key: 'k', rate: { max: 1, per: '1h' } } });
        console.log(await flow.result({ timeout: '1h' }));
        await gush.close();`,
    });
    expect(await node('app.mjs', folder, { GUSH_URL: backend.url })).toBe('pong');
  });
});

test('a logger that throws harms no flow', async () => {
  const broken = () => {
    throw new Error('disk full');
  };
  const gush = await working(memoryGush({ logger: { debug: broken, info: broken, warn: broken, error: broken } }));
  expect((await (await gush.enqueue(Noop)).wait()).status).toBe('finished');
});
