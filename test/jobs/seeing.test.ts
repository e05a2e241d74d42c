import { expect, test } from 'vitest';
import {
  Echo,
  eventually,
  heldJob,
  jobOf,
  Noop,
  ran,
  ranJob,
  recordingLogger,
  working,
  workflowOf,
} from '../library/helpers.ts';
import { memoryGush, onEachBackend } from '../support/backends.ts';

onEachBackend((backend) => {
  test('log, progress and properties show elsewhere while the job runs', async () => {
    const { Held, started, release } = heldJob();
    await working(backend.gush().register(Held));
    const flow = await backend.gush().enqueue(Held);
    const job = await started;
    job.log('page %d of', 1, { total: 2 });
    job.progress(0.5);
    job.setProperties({ book: { pages: 2, tags: ['a'] } });
    job.setProperties({ book: { title: 'T', tags: ['b'] } });
    const notes = { progress: 0.5, properties: { book: { pages: 2, title: 'T', tags: ['b'] } } };
    await eventually(async () => expect(await flow.job('Held')).toMatchObject({ state: 'running', ...notes }));
    job.log('last');
    release();
    await flow.wait();
    expect(await flow.logs()).toMatchObject([
      { job: 'Held', line: 1, attempt: 1, text: 'page 1 of { total: 2 }' },
      { line: 2, text: 'last' },
    ]);
    expect(await flow.logs({ job: 'Held', after: new Map([['Held', 1]]) })).toMatchObject([{ text: 'last' }]);
  });

  test('log and properties carry over from one attempt to the next', async () => {
    const Twice = jobOf('Twice', (job) => {
      job.log('try');
      job.setProperties({ [`try${job.attempt}`]: true });
      throw new Error('again');
    });
    const flow = await ran(
      backend.gush(),
      workflowOf((it) => it.run(Twice, { retries: 1, backoff: '0ms' })),
    );
    await backend
      .gush()
      .register(Twice)
      .run(await flow.retry());
    expect((await flow.logs()).map(({ line, attempt }) => [line, attempt])).toEqual([
      [1, 1],
      [2, 2],
      [3, 3],
      [4, 4],
    ]);
    expect(Object.keys((await flow.job('Twice')).properties)).toEqual(['try1', 'try2', 'try3', 'try4']);
  });
});

async function logOf(lines: string[]) {
  const Chatty = jobOf('Chatty', (job) => lines.forEach((line) => job.log(line)));
  return (
    await ran(
      memoryGush({ maxPayload: 1000 }),
      workflowOf((it) => it.run(Chatty)),
    )
  ).logs();
}

test('a log keeps its last 1,000 lines', async () => {
  const log = await logOf(Array.from({ length: 5000 }, (_, at) => `${at + 1}`));
  expect([log.length, log[0], log.at(-1)]).toMatchObject([1000, { line: 4001, text: '4001' }, { line: 5000 }]);
});

test('a log cuts long lines, and keeps 256 Ki characters', async () => {
  const log = await logOf(Array(100).fill('x'.repeat(20_000)));
  expect(log.map(({ text }) => text)).toEqual(Array(31).fill(`${'x'.repeat(8192)}…`));
});

test('a label is known before the job runs or, if it needs a piped value, once it does', async () => {
  class Named extends Echo {
    label() {
      return `book ${this.params.id}`;
    }
  }
  const gush = memoryGush();
  const flow = await gush.create(
    workflowOf((it) => it.run(Named, { params: { id: it.run(Named, { params: { id: 7 } }).pick('id') } })),
  );
  expect((await flow.jobs()).map(({ label }) => label)).toEqual(['book 7', null]);
  expect((await (await gush.run(flow)).jobs()).map(({ label }) => label)).toEqual(['book 7', 'book 7']);
});

test.each<[Parameters<typeof jobOf>[1], string]>([
  [(job) => job.progress(50), 'a number from 0 to 1'],
  [(job) => job.setProperties({ a: new Map() }), 'a is a Map'],
  [(job) => job.setProperties({ a: 'x'.repeat(70_000) }), 'larger than 65536 bytes'],
  [(job) => job.setProperties({ a: Array.from({ length: 40 }).reduce((a) => [a, a], 1) }), 'larger than 65536 bytes'],
])('a bad note is refused (%#)', async (perform, message) => {
  expect((await ranJob(memoryGush(), jobOf('Bad', perform))).error!.message).toContain(message);
});

test('the logger hears of jobs and failures, and never of params or outputs', async () => {
  const logger = recordingLogger();
  const Fail = jobOf('Fail', () => Promise.reject(new Error('boom')));
  const Leaky = workflowOf((flow, token) => {
    const echo = flow.run(Echo, { params: { token } });
    flow.run(Fail, { params: { echo }, retries: 1, backoff: '0ms' });
    flow.map(Noop, { over: echo });
  });
  await ran(memoryGush({ logger }), Leaky, { args: ['hunter2'], globals: { key: 'hunter2' } });
  expect(logger.lines).toContainEqual(expect.objectContaining({ message: 'job succeeded' }));
  expect(logger.lines).toContainEqual({
    level: 'warn',
    message: 'job failed',
    facts: expect.objectContaining({ job: 'Fail', attempt: 2, error: 'Error: boom' }),
  });
  expect(JSON.stringify(logger.lines)).not.toContain('hunter2');
});
