import { expect, test } from 'vitest';
import { between, Boom, heldJob, jobOf, Noop, untilAborted, working, workflowOf } from '../library/helpers.ts';
import { latch, onEachBackend } from '../support/backends.ts';

const ONE = { limit: { key: 'k', concurrency: 1 } };

onEachBackend((backend) => {
  test('concurrency holds across workers and flows, and is used in full', async () => {
    const full = latch();
    let [running, most] = [0, 0];
    const Count = jobOf(
      'Count',
      async () => {
        most = Math.max(most, ++running);
        if (running === 3) full.open();
        await full.opened;
        await new Promise(setImmediate);
        running--;
      },
      { limit: { key: 'k', concurrency: 3 } },
    );
    const Wide = workflowOf((flow) => Array.from({ length: 8 }, () => flow.run(Count)));
    const both = [await working(backend.gush(), { concurrency: 2 }), await working(backend.gush(), { concurrency: 2 })];
    await Promise.all(both.map(async (gush) => (await gush.start(Wide)).result()));
    expect(most).toBe(3);
  });

  test('waiters hold no slot, and are served in the order in which they came', async () => {
    const { Held, started, release } = heldJob('Held', ONE);
    const order: number[] = [];
    const Note = jobOf('Note', (job) => void order.push(job.params.n), ONE);
    const gush = await working(backend.gush(), { concurrency: 2 });
    await gush.enqueue(Held);
    await started;
    const flows = await gush.enqueueMany(
      Note,
      [0, 1, 2, 3, 4].map((n) => ({ params: { n }, priority: -n })),
    );
    await (await gush.enqueue(Noop, { limit: { key: 'other', concurrency: 1 } })).result();
    expect((await flows[0]!.job('Note')).state).toBe('waiting');
    release();
    await Promise.all(flows.map((flow) => flow.result()));
    expect(order).toEqual([0, 1, 2, 3, 4]);
  });

  test('a rate lets no more than max start in any period, across workers', async () => {
    const [gush] = [await working(backend.gush()), await working(backend.gush().register(Noop))];
    const flows = await gush.enqueueMany(Noop, Array(6).fill({ limit: { key: 'k', rate: { max: 2, per: '150ms' } } }));
    const jobs = await Promise.all(flows.map(async (flow) => (await flow.wait()).job('Noop')));
    const starts = jobs.map((job) => job.startedAt!).sort();
    for (let at = 2; at < 6; at++) expect(between(starts[at - 2]!, starts[at]!)).toBeGreaterThanOrEqual(150);
  });

  test('jobs that name several limits in any order do not deadlock', async () => {
    const [a, b] = ['a', 'b'].map((key) => ({ key, concurrency: 1 }));
    const gush = await working(backend.gush());
    const flows = await gush.enqueueMany(
      Noop,
      [[a, b], [b, a], [a], [b, a], [a, b, a], []].map((limit) => ({ limit: limit as any })),
    );
    for (const flow of flows) expect((await flow.wait()).status).toBe('finished');
  });

  test('a job gives up its key when it fails, backs off, snoozes, times out or expires', async () => {
    const gush = await working(backend.gush());
    await gush.enqueue(jobOf('Stuck', untilAborted), { ...ONE, timeout: '200ms' });
    await gush.enqueue(Noop, { ...ONE, startWithin: '1ms' });
    await gush.enqueue(Boom, ONE);
    await gush.enqueue(Boom, { ...ONE, retries: 1, backoff: '1h' });
    await gush.enqueue(
      jobOf('Nap', (job) => job.snooze('1h')),
      ONE,
    );
    expect((await (await gush.enqueue(Noop, ONE)).wait()).status).toBe('finished');
  });

  test.each(['cancel', 'destroy', 'stop'] as const)('%s of a waiter and of the holder leaks nothing', async (verb) => {
    const { Held, started, release } = heldJob('Held', ONE);
    const gush = await working(backend.gush());
    const holder = await gush.enqueue(Held);
    await started;
    const [waiter, last] = await gush.enqueueMany(Noop, [ONE, ONE]);
    for (const { id } of [waiter!, holder]) {
      const flow = await backend.gush().find(id);
      await (verb === 'destroy' ? flow.destroy({ force: true }) : flow[verb]());
    }
    expect((await last!.job('Noop')).state).toBe('waiting');
    release();
    expect((await last!.wait()).status).toBe('finished');
  });

  test('a holder that is removed before any worker has seen it leaks nothing', async () => {
    const gush = backend.gush();
    const [holder, next] = await gush.enqueueMany(Noop, [ONE, ONE]);
    await holder!.destroy({ force: true });
    await gush.worker();
    expect((await next!.wait()).status).toBe('finished');
  });
});
