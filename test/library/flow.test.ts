import { expect, test } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { Boom, eventually, heldJob, jobOf, Noop, ran, refused, Simple, working, workflowOf } from './helpers.ts';

const states = async (flow: { jobs(): Promise<{ state: string }[]> }) => (await flow.jobs()).map(({ state }) => state);

onEachBackend((backend) => {
  test('stop lets running jobs end and starts no more, and start resumes', async () => {
    const { Held, started, release } = heldJob();
    const gush = await working(backend.gush());
    const flow = await gush.start(workflowOf((it) => it.run(Noop, { after: it.run(Held) })));
    const { signal } = await started;
    await (await backend.gush().find(flow.id)).stop();
    release();
    await eventually(async () => expect(await states(flow)).toEqual(['succeeded', 'pending']));
    expect([(await flow.reload()).status, signal.aborted]).toEqual(['stopped', false]);
    expect((await flow.job('Noop')).reason).toBe('the flow is stopped');
    await flow.start();
    expect((await flow.wait()).counts).toEqual({ total: 2, succeeded: 2 });
  });

  test('a failure blocks what follows, and retry runs only that again', async () => {
    const keys: string[] = [];
    const Flaky = jobOf('Flaky', (job) => {
      if (keys.push(job.idempotencyKey) === 1) throw new Error('not yet');
    });
    const gush = await working(backend.gush());
    const flow = await gush.start(workflowOf((it) => it.run(Noop, { after: it.run(Flaky, { after: it.run(Noop) }) })));
    await expect(flow.result()).rejects.toMatchObject({
      name: 'FlowFailedError',
      message: expect.stringContaining('failed at Flaky: not yet'),
      cause: { message: 'not yet' },
    });
    expect(flow.error).toMatchObject({ job: 'Flaky', message: 'not yet' });
    expect(await states(flow)).toEqual(['succeeded', 'failed', 'blocked']);
    await (await flow.retry()).result();
    expect(flow.error).toBeNull();
    expect((await flow.jobs()).map((job) => job.history.map(({ outcome }) => outcome))).toEqual([
      ['succeeded'],
      ['failed', 'succeeded'],
      ['succeeded'],
    ]);
    await (await flow.retry({ from: 'Flaky' })).result();
    expect(keys.map((key) => key === keys[0])).toEqual([true, true, false]);
  });

  test('callers that race to start, or to retry, run the job once each time', async () => {
    const gush = await working(backend.gush());
    const flow = await gush.create(workflowOf((it) => it.run(Boom, { queue: 'manual' })));
    const copies = await Promise.all([gush, backend.gush(), backend.gush()].map((one) => one.find(flow.id)));
    await gush.queue('manual').pause();
    for (const [at, verb] of (['start', 'retry'] as const).entries()) {
      await Promise.allSettled(copies.map((copy) => copy[verb]()));
      await gush.queue('manual').resume();
      expect((await (await flow.wait()).job('Boom')).attempts).toBe(at + 1);
      await gush.queue('manual').pause();
    }
  });

  test('cancel that races the last job leaves one consistent ending', async () => {
    const [gush, operator] = [await working(backend.gush()), backend.gush()];
    const flows = await gush.enqueueMany(Noop, Array(20).fill({}));
    const cancels = await Promise.allSettled(flows.map(async ({ id }) => (await operator.find(id)).cancel()));
    for (const [at, flow] of flows.entries()) {
      expect([(await flow.wait()).status, flow.counts]).toEqual(
        cancels[at]!.status === 'fulfilled'
          ? ['cancelled', { total: 1, cancelled: 1 }]
          : ['finished', { total: 1, succeeded: 1 }],
      );
    }
  });

  test('destroy needs force for a live flow, aborts its jobs, and may be repeated', async () => {
    const { Held, started, aborted, release } = heldJob();
    const gush = await working(backend.gush());
    const { id } = await gush.enqueue(Held);
    const flow = await backend.gush().find(id);
    await started;
    await refused(flow.destroy(), 'FlowStateError', 'force');
    const copies = [flow, await gush.find(id)];
    await Promise.all(copies.map((copy) => copy.destroy({ force: true })));
    expect((await aborted).name).toBe('CancelledError');
    release();
    await flow.destroy();
    for (const call of ['reload', 'start', 'stop', 'cancel', 'retry', 'jobs', 'graph', 'wait'] as const) {
      await refused(flow[call](), 'FlowNotFoundError');
    }
    expect((await gush.stats()).jobs).toEqual({ total: 0 });
  });

  test('an old Flow object does not touch a later flow with its id', async () => {
    const gush = backend.gush();
    const old = await gush.create(Simple, { id: 'x', args: [1] });
    await old.destroy();
    const fresh = await gush.create(Simple, { id: 'x', args: [2] });
    await refused(old.start(), 'FlowNotFoundError');
    await old.destroy();
    expect((await fresh.reload()).status).toBe('pending');
  });

  test('jobs filters and pages, and job suggests a name', async () => {
    const flow = await ran(
      backend.gush(),
      workflowOf((it) => [it.run(Noop), it.run(Boom), it.run(Noop), it.run(Noop, { after: Boom })]),
    );
    const names = async (options: object) => (await flow.jobs(options)).map(({ name }) => name);
    expect(await names({ state: ['failed', 'blocked'] })).toEqual(['Boom', 'Noop-3']);
    expect(await names({ state: 'succeeded', offset: 1, limit: 5 })).toEqual(['Noop-2']);
    expect(await names({ limit: 0 })).toEqual([]);
    expect((await flow.graph()).ancestors('Noop-3')).toEqual(['Boom']);
    await refused(flow.job('Bom'), 'JobNotFoundError', 'Did you mean "Boom"');
  });
});

test('approve and reject decide gates', async () => {
  const gush = await working(memoryGush());
  const Gated = workflowOf((flow) => flow.gate('ok'));
  expect(await (await (await gush.start(Gated)).approve('ok', { data: { n: 1 } })).result()).toEqual({ n: 1 });
  await expect((await (await gush.start(Gated)).reject('ok', { reason: 'no way' })).result()).rejects.toThrow('no way');
});

test('a flow that has ended refuses what makes no sense for it', async () => {
  const gush = memoryGush();
  const finished = await ran(gush, Simple, { args: [1] });
  for (const call of ['start', 'stop', 'cancel', 'retry'] as const) await refused(finished[call](), 'FlowStateError');
  const cancelled = await (await gush.create(Simple, { args: [1] })).cancel();
  expect((await cancelled.cancel()).status).toBe('cancelled');
  await refused(cancelled.result(), 'FlowFailedError', 'was cancelled');
});

test("the text 'false' is not taken for true", async () => {
  const flow = await memoryGush().start(Simple, { args: [1] });
  await refused(flow.destroy({ force: 'false' as any }), 'ValidationError', 'true or false');
  await refused(flow.cancel({ compensate: 'false' as any }), 'ValidationError', 'true or false');
  expect((await flow.reload()).status).toBe('running');
});
