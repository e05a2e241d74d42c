import { expect, onTestFinished, test } from 'vitest';
import { type Project, project } from '../support/cli.ts';
import { withRedis } from '../support/redis-dump.ts';
import { freePort, startRedis } from '../support/redis.ts';

const GUSHFILE = `
  import { Job, Workflow } from 'gush';
  export class Send extends Job { perform() {} }
  export class Mail extends Workflow { configure() { this.run(Send, { queue: 'mail' }); } }`;

async function doctor(app: Project, ...args: string[]) {
  const { code, stdout } = await app.run(['doctor', '--json', ...args]);
  const { ok, findings } = JSON.parse(stdout);
  expect(code).toBe(ok ? 0 : 1);
  return { ok, stdout, ...Object.fromEntries(findings.map((finding: any) => [finding.check, finding])) };
}

async function redis(...args: string[]) {
  const server = await startRedis(args);
  onTestFinished(() => server.stop());
  return server.url;
}

test('a warning comes with its cure, and exits 0', async () => {
  const app = project({ 'Gushfile.ts': GUSHFILE });
  expect(await app.ok('doctor')).toMatch(/✓ gushfile +Gushfile.ts exports 1 workflow and 1 job.[^]*No problems found/);
  await app.ok('create_and_start', 'Mail');
  expect(await app.ok('doctor')).toMatch(/! queues +No worker serves the queue mail.*\n +→ Start one[^]*1 warning\.$/);
});

test('names what the Gushfile exports and no running worker has', async () => {
  const app = project({ 'Gushfile.ts': GUSHFILE });
  await app.worker();
  app.write('Gushfile.ts', `${GUSHFILE}\nexport class Fresh extends Send {}`);
  expect((await doctor(app)).classes.message).toBe('No worker has Fresh, which the Gushfile exports.');
});

test('goes on past a Gushfile that is broken or missing', async () => {
  const url = await redis('--appendonly', 'no');
  expect(await doctor(project({ 'Gushfile.ts': 'export class {' }), '-r', url, '-n', 'other')).toMatchObject({
    ok: false,
    gushfile: { level: 'error', message: expect.stringContaining('Gushfile.ts:1') },
    connection: { level: 'ok', message: `Reached ${url}, namespace other.` },
    persistence: { level: 'warning', cure: 'Set appendonly to yes.' },
  });
  expect(await doctor(project())).toMatchObject({
    ok: true,
    gushfile: { level: 'warning' },
    connection: { message: expect.stringContaining('no store') },
  });
  expect((await doctor(project({ file: '' }), '-r', 'sqlite:file/gush.db')).connection.level).toBe('error');
});

test('reports a backend that is down, would evict flows or has a newer format', async () => {
  const app = project({ 'Gushfile.ts': GUSHFILE });
  const down = await doctor(app, '-r', `redis://:secret@127.0.0.1:${await freePort()}`);
  expect(down).toMatchObject({ ok: false, gushfile: { level: 'ok' }, connection: { level: 'error' } });
  expect(down.stdout).not.toContain('secret');

  const url = await redis('--maxmemory', '64mb', '--maxmemory-policy', 'allkeys-lru');
  expect((await doctor(app, '-r', url)).connection.message).toContain('noeviction');
  await withRedis(url, async (client) => {
    await client.config('SET', 'maxmemory-policy', 'noeviction');
    await client.set('gush:{gush}:format', 99);
  });
  expect(await doctor(app, '-r', url)).toMatchObject({
    ok: false,
    connection: { level: 'ok' },
    format: { level: 'error', message: expect.stringContaining('format 99') },
  });
});
