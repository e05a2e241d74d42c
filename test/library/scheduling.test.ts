import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { latch, onEachBackend } from '../support/backends.ts';
import { between, eventually, gaugedJob, heldJob, jobOf, Noop, working, workflowOf } from './helpers.ts';

onEachBackend((backend) => {
  test('D starts while slow C still runs', async () => {
    const { Held, started, release } = heldJob('C');
    const D = jobOf('D', () => started.then(() => release()));
    const Uneven = workflowOf((flow) => {
      const a = flow.run(Noop);
      flow.run(Held, { after: a });
      flow.run(D, { after: flow.run(Noop, { name: 'B', after: a }) });
    });
    const gush = await working(backend.gush());
    expect(await (await gush.start(Uneven)).result()).toEqual({ C: 'released', D: null });
  });

  test('a worker runs as many jobs at once as its concurrency, over all its queues', async () => {
    const { Gauged, most } = gaugedJob(3);
    const Wide = workflowOf((flow) => Array.from({ length: 20 }, (_, at) => flow.run(Gauged, { queue: `q${at % 2}` })));
    await (await (await working(backend.gush({ concurrency: 3 }))).start(Wide)).result();
    expect(most()).toBe(3);
  });

  test('a worker takes only from its queues, and the job says what it waits for', async () => {
    const gush = await working(backend.gush(), { queues: ['gush'] });
    const flow = await gush.start(workflowOf((it) => it.run(Noop, { queue: 'search', after: it.run(Noop) })));
    await eventually(async () => expect((await flow.job('Noop-2')).reason).toBe('no worker serves the queue search'));
    expect((await flow.reload()).status).toBe('running');
    await gush.worker({ queues: ['search'] });
    expect((await flow.wait()).status).toBe('finished');
  });

  test('lower priorities go first, and equal ones in the order added', async () => {
    const order: string[] = [];
    const Note = jobOf('Note', (job) => void order.push(job.name));
    const gush = backend.gush();
    const flows = [];
    for (const [name, priority] of Object.entries({ d: 5, b: undefined, a: -3, c: 0, e: 5 })) {
      flows.push(await gush.enqueue(Note, { name, priority }));
    }
    await gush.worker({ concurrency: 1 });
    await Promise.all(flows.map((flow) => flow.result()));
    expect(order.join('')).toBe('abcde');
  });

  test('a fan of short jobs keeps within the concurrency, and lets a later flow in before it ends', async () => {
    const underWay = latch();
    const seen = { started: 0, running: 0, most: 0 };
    const Short = jobOf('Short', async () => {
      if (++seen.started === 200) underWay.open();
      seen.most = Math.max(seen.most, ++seen.running);
      await sleep(1 + (seen.started % 9));
      seen.running--;
    });
    const gush = await working(backend.gush(), { concurrency: 10 });
    const fan = await gush.start(workflowOf((flow) => void Array.from({ length: 2000 }, () => flow.run(Short))));
    await underWay.opened;
    const later = await gush.enqueue(jobOf('Later', () => seen.started));
    expect(await later.result()).toBeLessThan(1500);
    await fan.result();
    expect(seen).toEqual({ started: 2000, running: 0, most: 10 });
  });

  test('wait counts from the moment the job is ready, and waitUntil is a time', async () => {
    const until = new Date(Date.now() + 300);
    const Delayed = workflowOf((flow) =>
      flow.run(Noop, { wait: '200ms', after: flow.run(Noop, { waitUntil: until }) }),
    );
    const gush = await working(backend.gush());
    const [first, second] = await (await (await gush.start(Delayed)).wait()).jobs();
    expect(between(until.toISOString(), first!.startedAt)).toBeGreaterThanOrEqual(0);
    expect(between(first!.finishedAt, second!.startedAt)).toBeGreaterThanOrEqual(200);
  });

  test('a delay holds no slot, may be longer than a timer, and may be in the past', async () => {
    const gush = await working(backend.gush(), { concurrency: 1 });
    const later = await gush.enqueue(Noop, { wait: '90d' });
    await (await gush.enqueue(Noop, { waitUntil: '2001-01-01T00:00:00Z' })).result();
    expect(await later.job('Noop')).toMatchObject({ state: 'waiting', reason: 'starts in 90d' });
  });

  test('a paused queue starts nothing until it is resumed, from any process', async () => {
    const [gush, operator] = [await working(backend.gush()), backend.gush()];
    await operator.queue('mail').pause();
    const flow = await gush.enqueue(Noop, { queue: 'mail' });
    await (await gush.enqueue(Noop, { wait: '200ms' })).result();
    expect(await flow.job('Noop')).toMatchObject({ state: 'enqueued', reason: 'the queue mail is paused' });
    expect(await gush.queue('mail').stats()).toMatchObject({ paused: true, depth: 1, workers: 1 });
    expect(await gush.queue('mail').isPaused()).toBe(true);
    await operator.queue('mail').resume();
    expect((await flow.wait()).status).toBe('finished');
    expect(await gush.queue('mail').isPaused()).toBe(false);
  });

  test('workers() and stats() tell what is going on', async () => {
    const { Held, started, release } = heldJob();
    const [gush, observer] = [backend.gush(), backend.gush()];
    const worker = await gush.worker({ concurrency: 2, queues: ['gush'] });
    const flow = await gush.enqueue(Held);
    await gush.enqueue(Noop, { queue: 'idle' });
    await gush.create(workflowOf((it) => it.run(Noop)));
    await started;
    await eventually(async () =>
      expect(await observer.workers()).toMatchObject([
        {
          id: worker.id,
          pid: process.pid,
          concurrency: 2,
          queues: ['gush'],
          running: [{ flowId: flow.id, job: 'Held' }],
        },
      ]),
    );
    expect(await observer.stats()).toMatchObject({
      flows: { total: 3, running: 2, pending: 1, failed: 0 },
      jobs: { total: 3, running: 1, enqueued: 1, pending: 1 },
      queues: [
        { name: 'gush', depth: 0, workers: 1 },
        { name: 'idle', depth: 1, workers: 0 },
      ],
      workers: 1,
    });
    release();
    await worker.close();
    await eventually(async () => expect(await observer.workers()).toEqual([]));
  });
});
