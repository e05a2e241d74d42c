import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { workflowOf } from '../library/helpers.ts';
import { onEachBackend } from '../support/backends.ts';
import { project } from '../support/cli.ts';
import { shop, statesOf, UUID } from './shop.ts';

onEachBackend(
  (backend) => {
    test('rm by filter deletes more flows than fit in a page, oldest first', async () => {
      const cli = shop(`export default new Gush({ url: '${backend.url}', namespace: '${backend.namespace}' });`);
      const gush = backend.gush();
      const Empty = workflowOf(() => {}, 'Empty');
      const made = await Promise.all(Array.from({ length: 1100 }, () => gush.create(Empty)));
      expect(await cli.json('list')).toHaveLength(100);
      expect((await cli.run(['list'])).stderr).toContain('These are the newest 100');
      expect((await cli.ok('rm', '--name', 'Empty')).split('\n')).toEqual(made.map(({ id }) => `Deleted Empty ${id}`));
      expect(await gush.count()).toBe(0);
    });

    test('create, start and a worker take a flow through failure and retry to its end', async () => {
      const cli = shop(`export default new Gush({ url: '${backend.url}', namespace: '${backend.namespace}' });`);
      const id = await cli.ok('create', 'Steps', 'no luck');
      expect(id).toMatch(UUID);
      expect((await cli.run(['start', id.slice(0, 6)])).stderr).toContain('No worker serves the queues gush, risky');
      expect(await cli.ok('show', id)).toMatch(/Echo +enqueued +no worker serves the queue gush\n.*waits for Echo/);

      const worker = await cli.worker('--verbose');
      const failed = await cli.run(['wait', id, '--json']);
      expect(failed.code).toBe(1);
      expect(JSON.parse(failed.stdout)).toMatchObject({
        id,
        status: 'failed',
        args: ['no luck'],
        counts: { total: 3, succeeded: 1, failed: 1, blocked: 1 },
        jobs: [{ name: 'Echo' }, { parents: ['Echo'], error: { message: 'no luck' }, attempts: 1 }, { name: 'Nop' }],
      });

      cli.write('fixed', '');
      await cli.ok('continue', id);
      expect(await cli.json('wait', id)).toMatchObject({ status: 'finished', output: 1 });
      worker.child.kill('SIGTERM');
      const { code, stdout } = await worker.exited;
      expect(code).toBe(0);
      expect(stdout).toMatch(/job\.failed +Steps \S+ Flaky Error: no luck/);
    });
  },
  ['sqlite', 'redis'],
);

test('init writes a Gushfile that runs, and never overwrites one', async () => {
  const cli = project();
  await cli.ok('init');
  expect((await cli.json('run', 'Hello', 'Ada')).output).toBe('Hello, Ada! Bonjour, Ada!');
  expect(await cli.run(['init'])).toMatchObject({ code: 1, stderr: expect.stringContaining('exists already') });
  await cli.ok('init', '-f', 'other.mjs');
  expect(await cli.ok('-f', 'other.mjs', 'workflows')).toBe('Hello');
});

test('ARGs stay strings, in their order, and standard input is not one', async () => {
  const { stdout } = await shop().run(['create', 'Say', '--json', '7', 'true', '7', '', '-3', '--', '--x=1'], {
    input: 'no',
  });
  expect(JSON.parse(stdout).args).toEqual(['7', 'true', '7', '', '-3', '--x=1']);
});

test('standard output holds only the result, whatever the Gushfile and its jobs print', async () => {
  const cli = shop(`console.log('loading'); process.stdout.write('raw\\n');`);
  expect(await cli.ok('create', 'Say')).toMatch(UUID);
  const { stdout, stderr } = await cli.run(['run', 'Say', 'hi', '--json']);
  expect(JSON.parse(stdout)).toEqual(await cli.json('show', JSON.parse(stdout).id));
  expect(stderr).toMatch(/loading\nraw\n[^]*printed by Echo/);
});

test('what an isolated job prints stays out of the JSON too', async () => {
  const cli = shop(`export class Apart extends Workflow { configure() { this.run(Echo, { isolate: true }); } }`);
  const { stdout, stderr } = await cli.run(['run', 'Apart', '--json']);
  expect(JSON.parse(stdout).status).toBe('finished');
  expect(stderr).toContain('printed by Echo');
});

test('list gives the newest first, and ranges in order of creation', async () => {
  const cli = shop();
  for (const id of ['a', 'b', 'c']) await cli.ok(id === 'b' ? 'create-and-start' : 'create', 'Say', '--id', id);
  const ids = async (...args: string[]) => (await cli.json('list', ...args)).map(({ id }: any) => id).join('');
  const asked = [
    [],
    ['-99', '-1'],
    ['-2', '-1'],
    ['0', '1'],
    ['2', '1'],
    ['--status', 'running,failed'],
    ['--until', '1h'],
  ];
  expect(await Promise.all(asked.map((args) => ids(...args)))).toEqual(['cba', 'abc', 'bc', 'ab', '', 'b', '']);
  expect(await cli.ok('list')).toMatch(/^ID +WORKFLOW +STATUS.*\nc +Say +pending +0\/1/);
});

test('unique refuses with 3, and a refused run leaves nothing', async () => {
  const cli = shop();
  await cli.ok('create_and_start', 'Say', '--unique=k', '--id', 'first');
  expect((await cli.run(['create_and_start', 'Say', '--unique-key', 'k'])).code).toBe(3);
  expect((await cli.run(['run', 'Say', '--unique=k'])).code).toBe(3);
  expect(await cli.json('list')).toMatchObject([{ id: 'first', args: [] }]);
});

test('stop, cancel and rm work by id and by filter, and a dry run or a wrong id changes nothing', async () => {
  const cli = shop();
  await Promise.all([cli.ok('create_and_start', 'Say', '--id', 'a'), cli.ok('create_and_start', 'Held', '--id', 'b')]);
  expect(await cli.ok('stop', '--status', 'running', '--name', 'Say', '--dry-run')).toBe('Would stop Say a');
  const refused = await Promise.all([['stop', 'a', 'nothing-here'], ['rm', 'a'], ['rm']].map((args) => cli.run(args)));
  expect(refused.map(({ code }) => code)).toEqual([1, 1, 2]);
  expect(await cli.json('list', '--status', 'running')).toHaveLength(2);
  expect(await cli.json('stop', 'a')).toMatchObject([{ status: 'stopped' }]);
  expect((await cli.run(['wait', 'a'])).code).toBe(1);
  expect(await cli.json('cancel', '--name', 'Held')).toMatchObject([{ id: 'b', status: 'cancelled' }]);
  expect(await cli.ok('rm', '--since', '1h')).toBe('Deleted Held b');
  await cli.ok('rm', 'a', '--force');
  expect(await cli.json('list')).toEqual([]);
});

test('gates are listed, approved, rejected and undone', async () => {
  const cli = shop();
  const worker = await cli.worker('--verbose');
  await Promise.all(['a', 'b', 'c'].map((id) => cli.ok('create_and_start', 'Gated', '--id', id)));
  await worker.until(/(gate\.opened[^]*){3}/);
  expect(await cli.json('list', '--waiting')).toHaveLength(3);
  await cli.ok('approve', 'a', 'Release', '--data', 'false', '--by', 'ada');
  expect(await cli.json('wait', 'a')).toMatchObject({ output: false, jobs: [{}, { decision: { by: 'ada' } }] });
  await cli.ok('cancel', 'c', '--compensate');
  expect(JSON.parse((await cli.run(['wait', 'c', '--json'])).stdout).status).toBe('compensated');
  expect(existsSync(join(cli.dir, 'undone'))).toBe(true);
  await cli.ok('reject', 'b', 'Release', '--reason', 'too soon');
  expect(await cli.ok('show', 'b', 'Release')).toMatch(/Decision +rejected by .*: too soon/);
});

test('resolve, retry --from and start at a job choose what runs', async () => {
  const cli = shop();
  await cli.run(['run', 'Steps', 'x', '--id', 'a']);
  await cli.ok('resolve', 'a', 'Flaky', '--output', 'null');
  expect((await cli.json('run', 'a')).status).toBe('finished');
  expect(await cli.json('retry', 'a', '--from', 'Nop')).toMatchObject([{ counts: { succeeded: 2, enqueued: 1 } }]);
  await cli.ok('create', 'Steps', 'x', '--id', 'b');
  await cli.worker();
  expect(statesOf(await cli.json('start', 'b', 'Nop', '--wait'))).toEqual({
    Echo: 'skipped',
    Flaky: 'skipped',
    Nop: 'succeeded',
  });
});

test('expire is silent in a pipe, and deletes only what is past its ttl', async () => {
  const cli = shop();
  await Promise.all([cli.ok('create', 'Say', '--id', 'a'), cli.ok('create', 'Say', '--id', 'b', '--ttl', '-1')]);
  await cli.ok('expire', 'a', '--ttl', '1ms');
  expect(await cli.ok('expire', '--dry-run')).toBe('Would delete Say a\nWould delete 1 expired flow.');
  expect(await cli.run(['expire'])).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(await cli.json('list')).toMatchObject([{ id: 'b' }]);
});

test('a paused queue holds an enqueued job, and jobs finds it by state and property', async () => {
  const cli = shop();
  const worker = await cli.worker('-q', 'mail', '-c', '2');
  expect(await cli.json('workers')).toMatchObject([{ pid: worker.child.pid, queues: ['mail'], concurrency: 2 }]);
  expect(await cli.ok('queues', 'pause', 'mail')).toMatch(/mail +paused/);
  await cli.ok('enqueue', 'Echo', '-q', 'mail', '-p', '{"total": 50}', '--id', 'small');
  expect(await cli.ok('jobs', '--state', 'enqueued')).toMatch(/small +Echo +enqueued +mail +the queue mail is paused/);
  await cli.ok('queues', 'resume', 'mail');
  expect(await cli.ok('enqueue', 'Echo', '-q', 'mail', '-p', '{"total": 500}', '--id', 'big', '--wait')).toBe('big');
  await cli.ok('wait', 'small');
  const found = async (...args: string[]) => (await cli.json('jobs', ...args)).map(({ flowId }: any) => flowId);
  const asked = [
    ['-p', 'order.total>100'],
    ['-p', 'order.total>=50', '-p', 'order.total<500'],
    ['--limit', '1', '--page', '2'],
  ];
  expect(await Promise.all(asked.map((args) => found(...args)))).toEqual([['big'], ['small'], ['small']]);
});

test('schedules are listed, paused and triggered', async () => {
  const cli = shop(`export default new Gush().schedule('nightly', Say, { cron: '0 3 * * *', args: ['hi'] });`);
  expect(await cli.ok('schedules')).toMatch(/nightly +Say +0 3 \* \* \*/);
  expect(await cli.json('schedules', 'pause', 'nightly')).toMatchObject([{ paused: true }]);
  expect(await cli.json('schedules', 'trigger', 'nightly')).toMatchObject({ status: 'running', args: ['hi'] });
});

test('logs -F prints each line once, and ends with the flow', async () => {
  const cli = shop();
  await Promise.all([cli.worker(), cli.ok('create_and_start', 'Held', '--id', 'a')]);
  const logs = cli.start(['logs', 'a', '-F']);
  await logs.until('holding');
  expect((await cli.run(['wait', 'a', '--timeout', '10ms'])).stderr).toContain('is still running after 10ms');
  cli.write('go', '');
  expect((await logs.exited).stdout).toMatch(/^\S+ Hold holding\n\S+ Hold released\n$/);
});
