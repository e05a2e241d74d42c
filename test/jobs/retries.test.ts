import { hostname } from 'node:os';
import { AbortJob } from 'gush';
import { expect, test } from 'vitest';
import { between, Boom, eventually, heldJob, jobOf, Noop, ranJob, working } from '../library/helpers.ts';
import { memoryGush, onEachBackend } from '../support/backends.ts';

const AT_ONCE = { retries: 3, backoff: '0ms' };

onEachBackend((backend) => {
  test('every attempt is kept, and each retry waits for its backoff', async () => {
    const Third = jobOf('Third', ({ attempt }) => (attempt < 3 ? Promise.reject(new Error(`try ${attempt}`)) : 'ok'));
    const gush = await working(backend.gush());
    const flow = await gush.enqueue(Third, { retries: 5, backoff: { type: 'exponential', delay: '60ms', jitter: 0 } });
    const { history, ...job } = await (await flow.wait()).job('Third');
    const worker = `${hostname()}:${process.pid}`;
    expect(job).toMatchObject({ state: 'succeeded', attempts: 3, output: 'ok', error: null });
    expect(history).toMatchObject([
      {
        attempt: 1,
        outcome: 'failed',
        worker,
        error: { message: 'try 1', stack: expect.stringContaining('retries.test') },
      },
      { attempt: 2, outcome: 'failed', worker, error: { message: 'try 2' } },
      { attempt: 3, outcome: 'succeeded', worker, error: null },
    ]);
    expect(between(history[0]!.finishedAt, history[1]!.startedAt)).toBeGreaterThanOrEqual(60);
    expect(between(history[1]!.finishedAt, history[2]!.startedAt)).toBeGreaterThanOrEqual(120);
  });

  test('five snoozes spend no attempt and report no error', async () => {
    const attempts: number[] = [];
    const Poll = jobOf('Poll', (job) => (attempts.push(job.attempt) <= 5 ? job.snooze('5ms') : 'done'));
    const gush = await working(backend.gush());
    const troubles: unknown[] = [];
    for (const type of ['job.retrying', 'job.failed'] as const) gush.on(type, (event) => troubles.push(event));
    const job = await (await (await gush.enqueue(Poll)).wait()).job('Poll');
    expect(job).toMatchObject({ output: 'done', attempts: 1, history: [{ outcome: 'succeeded' }] });
    expect([attempts, troubles]).toEqual([[1, 1, 1, 1, 1, 1], []]);
  });

  test('startWithin fails a job unrun while the workers are busy, and spares one that has started', async () => {
    const { Held, started, release } = heldJob();
    const gush = await working(backend.gush(), { concurrency: 1 });
    await gush.enqueue(Held);
    await started;
    const late = await (await gush.enqueue(Noop, { startWithin: '30ms', retries: 2 })).wait();
    expect(await late.job('Noop')).toMatchObject({ state: 'failed', attempts: 0, error: { name: 'JobExpiredError' } });
    release();
    expect((await (await gush.enqueue(Noop, { wait: '50ms', startWithin: '1m' })).wait()).status).toBe('finished');
  });
});

test('a job has no retry by default, and one attempt more than its retries', async () => {
  expect((await ranJob(memoryGush(), Boom)).attempts).toBe(1);
  expect(await ranJob(memoryGush(), Boom, AT_ONCE)).toMatchObject({ state: 'failed', attempts: 4 });
});

test.each([
  ['a retry', Boom, { backoff: '1h' }, /^retries in (1h|60m)$/],
  ['a capped retry', Boom, { backoff: { delay: '9h', max: '3h', jitter: 0 } }, /^retries in 3h$/],
  ['a jittered retry', Boom, { backoff: { type: 'fixed', delay: '8h', jitter: 0.5 } }, /^retries in [4-8](\.\d)?h$/],
  ['a snooze', jobOf('Nap', (job) => job.snooze('2h')), {}, /^snoozed; runs again in 2h$/],
])('%s waits and holds no slot', async (_, job, options, reason) => {
  const gush = await working(memoryGush(), { concurrency: 1 });
  const flow = await gush.enqueue(job, { retries: 1, ...(options as object) });
  await (await gush.enqueue(Noop)).result();
  await eventually(async () =>
    expect(await flow.jobs()).toMatchObject([{ state: 'waiting', reason: expect.stringMatching(reason) }]),
  );
});

test('shouldRetry sees the real error, and false ends the retries', async () => {
  const seen: unknown[] = [];
  class Picky extends jobOf('Base', ({ attempt }) => Promise.reject(attempt < 2 ? new RangeError() : new TypeError())) {
    async shouldRetry(error: unknown) {
      seen.push(error);
      return error instanceof RangeError;
    }
  }
  expect(await ranJob(memoryGush(), Picky, AT_ONCE)).toMatchObject({ attempts: 2, error: { name: 'TypeError' } });
  expect(seen).toEqual([new RangeError(), new TypeError()]);
});

test("a shouldRetry that throws keeps the job's error and its retries", async () => {
  class Broken extends Boom {
    shouldRetry(): boolean {
      throw new Error('oops');
    }
  }
  expect(await ranJob(memoryGush(), Broken, AT_ONCE)).toMatchObject({ attempts: 4, error: { message: 'boom' } });
});

class CardDeclined extends AbortJob {
  name = 'CardDeclined';
  code = 'E_CARD';
}

test.each([new AbortJob('no'), new CardDeclined('no')])('$name fails with no further retry', async (thrown) => {
  const job = await ranJob(
    memoryGush(),
    jobOf('Quit', () => Promise.reject(thrown)),
    AT_ONCE,
  );
  expect(job).toMatchObject({ attempts: 1, error: { name: thrown.name, code: thrown.code, message: 'no' } });
});

test('a snooze that is not returned fails the job', async () => {
  const job = await ranJob(
    memoryGush(),
    jobOf('Forgetful', (it) => void it.snooze('1m')),
    AT_ONCE,
  );
  expect(job).toMatchObject({ attempts: 1, error: { message: expect.stringContaining('return this.snooze') } });
});

test('skip and shouldRun skip the job', async () => {
  class Idle extends Boom {
    shouldRun = async () => false;
  }
  expect((await ranJob(memoryGush(), Idle)).state).toBe('skipped');
  expect(
    await ranJob(
      memoryGush(),
      jobOf('Skip', (job) => job.skip('cached')),
    ),
  ).toMatchObject({ state: 'skipped', reason: 'cached' });
});
