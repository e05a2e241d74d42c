import { Job, type When } from 'gush';
import { expect, test } from 'vitest';
import { latch, memoryGush, onEachBackend } from '../support/backends.ts';
import { begin, Boom, byName, finish, Hang, job, Ok, Skip, states, until, WAIT, workflow } from './helpers.ts';

const WHENS: When[] = ['succeeded', 'noneFailed', 'any', 'failed', 'always'];
const [RUNS, SKIPPED, BLOCKED] = ['succeeded', 'skipped', 'blocked'];

test.for([
  [['ok'], [RUNS, RUNS, RUNS, SKIPPED, RUNS]],
  [['skip'], [SKIPPED, RUNS, SKIPPED, SKIPPED, RUNS]],
  [['boom'], [BLOCKED, BLOCKED, BLOCKED, RUNS, RUNS]],
  [['blocked'], [BLOCKED, BLOCKED, BLOCKED, RUNS, RUNS]],
  [['optional'], [SKIPPED, RUNS, SKIPPED, RUNS, RUNS]],
  [
    ['ok', 'skip'],
    [SKIPPED, RUNS, RUNS, SKIPPED, RUNS],
  ],
  [
    ['ok', 'boom'],
    [BLOCKED, BLOCKED, RUNS, RUNS, RUNS],
  ],
])('each when after %j', async ([after, expected]) => {
  const flow = await finish(
    workflow((w) => {
      w.run(Ok, { name: 'ok' });
      w.run(Skip, { name: 'skip' });
      w.run(Ok, { name: 'blocked', after: w.run(Boom, { name: 'boom' }) });
      w.run(Boom, { name: 'optional', optional: true });
      for (const when of WHENS) w.run(Ok, { name: when, when, after });
    }),
  );
  const actual = await states(flow);
  expect(WHENS.map((when) => actual[when])).toEqual(expected);
});

test('a clean-up hides no failure, whether it succeeds or fails', async () => {
  for (const CleanUp of [Ok, Boom]) {
    const flow = await finish(
      workflow((w) => w.run(CleanUp, { after: w.run(Boom, { name: 'work' }), when: 'always' })),
    );
    expect(flow).toMatchObject({ status: 'failed', error: { job: 'work', message: 'work broke' } });
  }
});

test('an unused handler, an optional failure and shouldRun leave a flow finished', async () => {
  class Declines extends Job {
    shouldRun = () => false;
    perform = () => 'ran';
  }
  const flow = await finish(
    workflow((w) => {
      w.run(Ok, { name: 'handler', after: w.run(Ok), when: 'failed' });
      w.run(Boom, { optional: true });
      w.run(Declines);
    }),
  );
  expect(flow.status).toBe('finished');
  expect(await states(flow)).toEqual({ Ok: RUNS, handler: SKIPPED, Boom: 'failed', Declines: SKIPPED });
});

test('each job says why it has not succeeded', async () => {
  const flow = await begin(
    workflow((w) => {
      w.run(Ok, { name: 'far', after: w.run(Ok, { name: 'near', after: w.run(Boom) }) });
      const handler = w.run(Ok, { name: 'handler', after: 'Boom', when: 'always' });
      const other = w.run(Boom, { name: 'other', after: handler });
      w.run(Ok, { name: 'beyond', after: w.run(Ok, { name: 'behind', after: [handler, other] }) });
      w.run(Ok, { name: 'unused', after: w.run(Skip), when: 'failed' });
      w.run(Ok, { name: 'passed', after: Skip });
      w.run(Ok, { name: 'gated', after: w.gate('go') });
      w.run(Ok, { name: 'later', wait: '1h' });
      w.map(Hang, { over: [1, 2], concurrency: 1 });
      w.run(
        job('Flaky', (self) => self.outputOf('none')),
        { retries: 1, backoff: '1h' },
      );
    }),
  );
  await until(flow, { beyond: BLOCKED, passed: SKIPPED, 'Hang/0': 'running', Flaky: 'waiting' });
  expect(await byName(flow, 'reason')).toMatchObject({
    far: 'blocked by Boom',
    behind: 'blocked by other',
    beyond: 'blocked by other',
    Skip: 'nothing to do',
    unused: 'no parent failed',
    passed: 'a parent did not succeed',
    go: 'waits for approve or reject',
    gated: 'waits for go',
    later: expect.stringMatching(/^starts in/),
    Hang: 'waits for the jobs inside it',
    'Hang/1': 'waits its turn in Hang',
    Flaky: expect.stringMatching(/^retries in/),
  });
  await flow.cancel();
});

test('a skip cascades down a long chain', async () => {
  const made = workflow((w) => w.sequential(() => [w.run(Skip), Array.from({ length: 20_000 }, () => w.run(Ok))]));
  const flow = await finish(made);
  expect(flow).toMatchObject({ status: 'finished', counts: { total: 20_001, skipped: 20_001 } });
  expect((await flow.graph()).levels()).toHaveLength(20_001);
});

test("a flow's timeout cancels its work and runs its handlers", async () => {
  const made = workflow((w) => w.run(Ok, { after: w.run(Hang), when: 'always' }), { timeout: '50ms' });
  const flow = await finish(made, memoryGush());
  expect(flow).toMatchObject({ status: 'failed', error: { name: 'TimeoutError' } });
  expect(await states(flow)).toEqual({ Hang: 'cancelled', Ok: RUNS });
});

onEachBackend((backend) => {
  test('failFast cancels other branches, and still runs handlers', async () => {
    const go = latch();
    const Late = job('Late', () => go.opened.then(() => Promise.reject(new Error('late'))));
    const made = workflow(
      (w) => {
        w.run(Ok, { name: 'next', after: w.run(Hang) });
        w.run(Ok, { name: 'child', after: w.run(Late) });
        w.run(Ok, { name: 'alert', after: Late, when: 'failed' });
        w.sequential(() => [w.run(Ok, { name: 'tidy' }), w.run(Ok, { name: 'close' })], {
          after: Hang,
          when: 'always',
        });
        w.gate('go');
      },
      { failFast: true },
    );
    const flow = await begin(made, backend.gush());
    await until(flow, { Hang: 'running' });
    go.open();
    expect(await flow.wait(WAIT)).toMatchObject({ status: 'failed', error: { job: 'Late' } });
    expect(await states(flow)).toEqual({
      Hang: 'cancelled',
      next: 'cancelled',
      go: 'cancelled',
      Late: 'failed',
      child: BLOCKED,
      alert: RUNS,
      tidy: RUNS,
      close: RUNS,
    });
  });
});
