import { expect, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';
import { project } from '../support/cli.ts';
import { dumpRedis, withRedis } from '../support/redis-dump.ts';
import { freePort } from '../support/redis.ts';
import { DUMP, gemFlow, gemRedis, idOf, SUCCEEDED } from './gem.ts';

const gem = gemRedis();

const GUSHFILE = `
  import { Job } from 'gush';
  export class Left extends Job {
    static storedAs = 'FetchLeft';
    perform() { return this.payloads[0].output * 2; }
  }
  export class Notify extends Job {
    perform() { return this.outputOf(Left); }
  }`;

test("imports into the gem's own Redis with no Gushfile, and a worker finishes a half-run flow", async () => {
  await gem.load(DUMP);
  const before = await dumpRedis(gem.url);
  const app = project({}, { GUSH_URL: gem.url });
  expect(await app.ok('migrate', '--from-ruby', gem.url, '--dry-run')).toBe('Would import 11 flows.');
  expect(await dumpRedis(gem.url)).toEqual(before);
  expect(await app.run(['migrate', '--from-ruby', gem.url])).toEqual({
    code: 0,
    stdout: 'Imported 11 flows.\n',
    stderr: 'Read 11 of 11 flows\n',
  });
  expect(await app.ok('migrate', '--from-ruby', gem.url)).toBe('Imported 0 flows; 11 already here.');
  expect(await app.ok('migrate', '--from-ruby', gem.url, '--dry-run')).toBe('Would import 0 flows; 11 already here.');
  app.write('Gushfile.ts', GUSHFILE);
  await app.worker();
  await app.ok('start', idOf('HalfRunWorkflow'), '--wait');
  expect(await app.json('show', idOf('HalfRunWorkflow'))).toMatchObject({ status: 'finished', output: 6 });
  expect(await dumpRedis(gem.url, 'gush.*')).toEqual(before);
});

onEachBackend((backend) => {
  test('a dry run sets up no store', async () => {
    await gem.load(DUMP);
    const app = project();
    const target = ['-r', backend.url, '-n', backend.namespace];
    expect(await app.ok('migrate', '--from-ruby', gem.url, '--dry-run', ...target)).toBe('Would import 11 flows.');
    expect(await app.json('migrate', ...target)).toMatchObject({ from: 0 });
  });
});

test('needs only a user who may read, and never sends KEYS', async () => {
  await gem.load(DUMP);
  await withRedis(gem.url, (redis) => redis.acl('SETUSER', 'reader', 'on', '>secret', '~gush.*', '+@read', '-keys'));
  const report = await project().json('migrate', '--from-ruby', gem.url.replace('//', '//reader:secret@'));
  expect(report).toMatchObject({ imported: 11, failed: [] });
});

test('a damaged record is named, the rest arrive, and the exit code is 1', async () => {
  await gem.load(DUMP, [{ key: 'gush.workflows.bad', type: 'string', value: '{' }]);
  const { code, stdout } = await project().run(['migrate', '--from-ruby', gem.url]);
  expect([code, stdout]).toEqual([
    1,
    'Left out bad: gush.workflows.bad does not hold valid JSON.\nImported 11 flows; 1 left out.\n',
  ]);
});

test('an import that is killed leaves only whole flows, and the next brings the rest in one pass', async () => {
  const jobs = { 'A|a': { ...SUCCEEDED, outgoing: ['B|b'] }, 'B|b': { incoming: ['A'] } };
  await gem.load(...Array.from({ length: 2000 }, (_, at) => gemFlow(`flow-${at}`, jobs)));
  const app = project();
  const first = app.start(['migrate', '--from-ruby', gem.url]);
  await first.until('Read ');
  first.child.kill('SIGKILL');
  await first.exited;
  await withRedis(gem.url, (redis) => redis.config('RESETSTAT'));
  const { imported, existing } = await app.json('migrate', '--from-ruby', gem.url);
  expect(existing).toBeGreaterThanOrEqual(200);
  expect(imported + existing).toBe(2000);
  expect((await app.json('queues'))[0].counts).toEqual({ total: 4000, succeeded: 2000, enqueued: 2000 });
  const stats = await withRedis(gem.url, (redis) => redis.info('commandstats'));
  expect(Number(/cmdstat_scan:calls=(\d+)/.exec(stats)![1])).toBeLessThan(20);
});

test('a source that is not a reachable Redis is refused, without its password', async () => {
  const app = project();
  const port = await freePort();
  const down = await app.run(['migrate', '--from-ruby', `redis://:secret@127.0.0.1:${port}`]);
  expect(down).toMatchObject({ code: 1, stderr: expect.stringContaining(`Cannot reach Redis at 127.0.0.1:${port}`) });
  expect(down.stderr).not.toContain('secret');
  expect((await app.run(['migrate', '--from-ruby', 'sqlite:x'])).stderr).toContain('must begin with redis://');
  expect((await app.run(['migrate', '--dry-run'])).code).toBe(2);
});
