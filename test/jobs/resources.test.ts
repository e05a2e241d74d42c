import { expect, test } from 'vitest';
import { heldJob, jobOf, ranJob, working } from '../library/helpers.ts';
import { memoryGush } from '../support/backends.ts';

const using = (name: string) => jobOf('User', (job) => job.use(name));

test("a worker's resources are made once, need no await, and are disposed of in reverse", async () => {
  const trace: string[] = [];
  const dispose = (value: unknown) => trace.push(`close ${String(value)}`);
  const gush = memoryGush()
    .resource('db', async ({ use }) => `db(${String(await use('config'))})`, { dispose })
    .resource('config', () => (trace.push('make config'), 'config'), { dispose });
  const worker = await gush.worker();
  const flows = await gush.enqueueMany(
    jobOf('Sync', (job) => [job.use('db')]),
    [{}, {}],
  );
  for (const flow of flows) expect(await flow.result()).toEqual(['db(config)']);
  await worker.close();
  expect(trace).toEqual(['make config', 'close db(config)', 'close config']);
});

test("a job's resource is made for each attempt that uses it, and disposed of even after a failure", async () => {
  let made = 0;
  const disposed: unknown[] = [];
  const gush = memoryGush()
    .resource('pool', () => 'pool')
    .resource('tx', async ({ use }) => `${String(await use('pool'))}-${++made}`, {
      scope: 'job',
      dispose: (tx) => disposed.push(tx),
    });
  const Twice = jobOf('Twice', async (job) => {
    const both = await Promise.all([job.use('tx'), job.use('tx')]);
    if (job.attempt === 1) throw new Error('again');
    return both;
  });
  await ranJob(gush, using('pool'));
  expect((await ranJob(gush, Twice, { retries: 1, backoff: '0ms' })).output).toEqual(['pool-2', 'pool-2']);
  expect(disposed).toEqual(['pool-1', 'pool-2']);
});

test('a closing worker keeps its resources until its jobs have ended', async () => {
  const { Held, started, release } = heldJob();
  const trace: string[] = [];
  const gush = memoryGush({ shutdownGrace: '30s' }).resource('db', () => 1, { dispose: () => trace.push('disposed') });
  gush.on('job.succeeded', () => trace.push('succeeded'));
  await (await working(gush)).enqueue(Held);
  await started;
  setImmediate(release);
  await gush.close();
  expect(trace).toEqual(['succeeded', 'disposed']);
});

test('a factory that fails is tried again, and a dispose that fails harms no job', async () => {
  let tries = 0;
  const gush = memoryGush()
    .resource('db', async () => (++tries < 3 ? Promise.reject(new Error('down')) : 'up'))
    .resource('tx', ({ use }) => use('db'), { scope: 'job', dispose: () => JSON.parse('') });
  expect(await ranJob(gush, using('tx'), { retries: 1, backoff: '0ms' })).toMatchObject({
    output: 'up',
    history: [{ error: { message: 'down' } }, { outcome: 'succeeded' }],
  });
});

test.each([
  ['dbb', 'Did you mean "db"'],
  ['a', 'a → b → a'],
  ['db', 'cannot use tx, which lasts only for one job'],
])('using %s fails with the cause', async (name, message) => {
  const gush = memoryGush()
    .resource('a', ({ use }) => use('b'))
    .resource('b', ({ use }) => use('a'))
    .resource('tx', () => 1, { scope: 'job' })
    .resource('db', ({ use }) => use('tx'));
  expect((await ranJob(gush, using(name))).error!.message).toContain(message);
});

test('a second resource of one name is refused', () => {
  expect(() =>
    memoryGush()
      .resource('db', () => 1)
      .resource('db', () => 2),
  ).toThrow('already a resource "db"');
});

test("a worker's resource that is made late fails a job that does not await it, rather than read as empty", async () => {
  let tries = 0;
  const gush = memoryGush().resource('flags', async () => {
    if (++tries === 1) throw new Error('not yet');
    return { isOn: true };
  });
  await gush.worker();
  const Read = jobOf('Read', (job) => (job.use('flags') as { isOn: boolean }).isOn);
  const flow = await gush.enqueue(Read, { retries: 1, backoff: '10ms' });
  expect(await flow.result()).toBe(true);
  expect((await flow.job('Read')).history[0]!.error!.message).toContain("await this.use('flags')");
});
