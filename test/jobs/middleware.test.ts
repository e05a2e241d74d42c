import type { Job, Middleware } from 'gush';
import { expect, test } from 'vitest';
import { Boom, Echo, jobOf, ran, ranJob, Simple, workflowOf } from '../library/helpers.ts';
import { memoryGush } from '../support/backends.ts';

test('run middleware nests by order, then as added, and can be removed', async () => {
  const gush = memoryGush();
  let trace = '';
  const wrap = (mark: string) => async (_job: Job, next: () => Promise<unknown>) => {
    trace += mark;
    await next();
    trace += mark.toUpperCase();
  };
  gush.use(wrap('b'));
  const remove = gush.use({ run: wrap('c') });
  gush.use({ order: -1, run: wrap('a') });
  const Mark = jobOf('Mark', () => ((trace += '.'), 'kept'));
  expect((await ranJob(gush, Mark)).output).toBe('kept');
  remove();
  await ranJob(gush, Mark);
  expect(trace).toBe('abc.CBAab.BA');
});

test('it may replace the output, recover from an error, or fail the attempt', async () => {
  const gush = memoryGush();
  gush.use(async (job, next, info) => {
    if (job.params.refuse && job.attempt === 1) throw new Error('refused');
    return [info.class, await next().catch((error) => error.message)];
  });
  expect((await ranJob(gush, Boom)).output).toEqual(['Boom', 'boom']);
  expect(await ranJob(gush, Echo, { params: { refuse: true }, retries: 1, backoff: '0ms' })).toMatchObject({
    output: ['Echo', { refuse: true }],
    history: [{ error: { message: 'refused' } }, { outcome: 'succeeded' }],
  });
});

test('one that neither awaits nor returns next() loses no result, error or skip', async () => {
  const gush = memoryGush();
  gush.use((_job, next) => void next());
  expect(
    (
      await ranJob(
        gush,
        jobOf('Late', () => new Promise((resolve) => setTimeout(resolve, 20, 1))),
      )
    ).output,
  ).toBe(1);
  expect(
    (
      await ranJob(
        gush,
        jobOf('Skip', (job) => job.skip()),
      )
    ).state,
  ).toBe('skipped');
  expect((await ranJob(gush, Boom)).state).toBe('failed');
});

test('an instance of a class is a middleware', async () => {
  class Counter implements Middleware {
    runs = 0;
    run(_job: Job, next: () => Promise<unknown>) {
      this.runs++;
      return next();
    }
  }
  const [gush, counter] = [memoryGush(), new Counter()];
  gush.use(counter);
  await ranJob(gush, Echo);
  expect(counter.runs).toBe(1);
});

test.each<[any, string]>([
  [undefined, 'must be an object'],
  [{}, 'needs one of these methods'],
  [{ creat() {} }, 'Did you mean "create"'],
  [{ run: 1 }, 'must be a function'],
])('the middleware %o is refused', (given, message) => expect(() => memoryGush().use(given)).toThrow(message));

test('creation middleware may rewrite params, or refuse the flow', async () => {
  const gush = memoryGush();
  gush.use({
    async create(job) {
      if (job.params.value === 'bad') throw new Error(`${job.name} is refused`);
      job.params = { ...job.params, tenant: 7 };
    },
  });
  await expect(gush.start(Simple, { args: ['bad'] })).rejects.toThrow('Echo is refused');
  await expect(gush.enqueue(Echo, { params: { value: 'bad' } })).rejects.toThrow('Echo is refused');
  expect(await gush.count()).toBe(0);
  const Nested = workflowOf((flow) => [flow.run(Simple, { args: [1] }), flow.map(Echo, { over: [1] })]);
  expect((await ran(gush, Nested)).output).toEqual({ Simple: { value: 1, tenant: 7 }, Echo: [{ tenant: 7 }] });
});

test("createFlow may change globals without touching the caller's, and its headers reach run", async () => {
  const gush = memoryGush();
  gush.use({
    createFlow(flow) {
      flow.globals.tenant = 7;
      flow.headers.trace = 'abc';
    },
    run: async (_job, next, { flow }) => [flow.headers.trace, await next()],
  });
  const globals = {};
  expect((await ran(gush, Simple, { args: [1], globals })).output).toEqual(['abc', { value: 1, tenant: 7 }]);
  expect(globals).toEqual({});
});
