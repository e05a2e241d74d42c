import { once } from 'node:events';
import { expect, test } from 'vitest';
import {
  between,
  eventually,
  heldJob,
  jobOf,
  Noop,
  ranJob,
  untilAborted,
  working,
  workflowOf,
} from '../library/helpers.ts';
import { latch, memoryGush, onEachBackend } from '../support/backends.ts';

onEachBackend((backend) => {
  test('a timeout aborts the signal, and a late result is discarded', async () => {
    const { Held, aborted, release } = heldJob();
    const gush = await working(backend.gush().register(Held));
    const flow = await (await backend.gush().enqueue(Held, { timeout: '30ms' })).wait();
    expect((await aborted).name).toBe('TimeoutError');
    release();
    await gush.close();
    expect(await flow.job('Held')).toMatchObject({ state: 'failed', output: null, error: { name: 'TimeoutError' } });
  });

  test('a cancel elsewhere aborts the signal, and a late result is discarded', async () => {
    const { Held, started, aborted, release } = heldJob();
    const gush = await working(backend.gush().register(Held, Noop));
    const flow = await backend.gush().start(workflowOf((it) => it.run(Noop, { after: it.run(Held), when: 'always' })));
    await started;
    await flow.cancel();
    expect((await aborted).name).toBe('CancelledError');
    release();
    await gush.close();
    expect((await flow.reload()).counts).toEqual({ total: 2, cancelled: 2 });
    expect((await flow.job('Held')).output).toBeNull();
  });

  test('a shutdown aborts the signal, and the job runs elsewhere at no cost', async () => {
    const started = latch();
    const reasons: string[] = [];
    const Long = jobOf('Long', (job) => {
      if (reasons.length > 0) return job.attempt;
      started.open();
      return untilAborted(job).finally(() => reasons.push(job.signal.reason.name));
    });
    const first = await working(backend.gush({ lockDuration: '2s' }).register(Long));
    const second = backend.gush({ lockDuration: '2s' });
    const flow = await second.enqueue(Long);
    await started.opened;
    await first.close();
    await second.worker();
    expect([await flow.result(), reasons]).toEqual([1, ['ShutdownError']]);
  });

  test('a closing worker lets a running job end, and starts no more', async () => {
    const { Held, started, release } = heldJob();
    const gush = backend.gush({ shutdownGrace: '30s' });
    const worker = await gush.worker();
    const flow = await gush.start(workflowOf((it) => it.run(Noop, { after: it.run(Held) })));
    await started;
    const closed = worker.close();
    release();
    await closed;
    expect((await flow.reload()).counts).toEqual({ total: 2, succeeded: 1, enqueued: 1 });
  });

  test("a workflow's static timeout fails the flow and aborts its jobs", async () => {
    const signals: AbortSignal[] = [];
    const Long = jobOf('Long', (job) => (signals.push(job.signal), untilAborted(job)));
    class Bounded extends workflowOf((it) => it.run(Noop, { after: it.run(Long) })) {
      static timeout = '1s';
    }
    const gush = await working(backend.gush());
    const flow = await (await gush.start(Bounded)).wait();
    expect(flow.toJSON()).toMatchObject({
      status: 'failed',
      error: { name: 'TimeoutError' },
      counts: { cancelled: 2 },
    });
    expect(between(flow.startedAt, flow.finishedAt)).toBeGreaterThanOrEqual(1000);
    // On a busy machine the time may be up before the job has started.
    await eventually(() => expect(signals.filter(({ aborted }) => !aborted)).toEqual([]));
  });
});

test.each<[string, Parameters<typeof jobOf>[1]]>([
  ['throws the reason', untilAborted],
  ['returns when it is aborted', (job) => once(job.signal, 'abort').then(() => 'late')],
  ['blocks the event loop', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60)],
])('a job that %s is retried after its timeout', async (_, perform) => {
  const job = await ranJob(memoryGush(), jobOf('Slow', perform), { timeout: '30ms', retries: 1, backoff: '0ms' });
  expect(job).toMatchObject({ state: 'failed', output: null, attempts: 2 });
  expect(job.history.map(({ error }) => error!.name)).toEqual(['TimeoutError', 'TimeoutError']);
});

test('shouldRetry is asked once about a timeout', async () => {
  const asked: string[] = [];
  class Slow extends jobOf('Base', untilAborted) {
    shouldRetry(error: Error) {
      return asked.push(error.name) < 2;
    }
  }
  expect((await ranJob(memoryGush(), Slow, { timeout: '10ms', retries: 5, backoff: '0ms' })).attempts).toBe(2);
  expect(asked).toEqual(['TimeoutError', 'TimeoutError']);
});
