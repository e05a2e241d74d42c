import { AsyncLocalStorage } from 'node:async_hooks';
import { FlowOverlapError, type Gush, Job, Workflow } from 'gush';
import { expect, test } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { eventually, gaugedJob, jobOf, workflowOf } from './helpers.ts';

const request = new AsyncLocalStorage<string>();

class Peek extends Job {
  perform() {
    return request.getStore() ?? 'no request';
  }
}
class Held extends Workflow {
  configure() {
    this.gate('go', { after: this.run(Peek) });
  }
}

/** Runs the class until the worker knows it to be quick, and takes its flows without the queue. */
async function warmedUp(gush: Gush, concurrency = 1) {
  await gush.worker({ concurrency });
  const startsAtOnce = async () => {
    const flow = await request.run('a request', () => gush.enqueue(Peek));
    const { running } = flow.counts;
    expect(await flow.result()).toBe('no request');
    return running;
  };
  await expect.poll(startsAtOnce, { timeout: 30_000 }).toBe(1);
  return gush;
}

onEachBackend((backend) => {
  test("an idle worker in the same process starts a flow in the flow's own write, outside the caller's context", async () => {
    const gush = await warmedUp(backend.gush());
    expect((await gush.stats()).jobs).toEqual({ total: await gush.count(), succeeded: await gush.count() });
  });

  test('a start that is refused runs nothing, and gives its slot back', async () => {
    const gush = await warmedUp(backend.gush());
    const first = await gush.start(Held, { unique: true });
    await expect.poll(async () => (await first.reload()).counts.waiting, { timeout: 30_000 }).toBe(1);
    let started = 0;
    gush.on('job.started', () => started++);
    await expect(gush.start(Held, { unique: true })).rejects.toThrow(FlowOverlapError);
    await (await gush.enqueue(Peek)).result();
    expect(started).toBe(1);
  });

  test('a queue that another process has paused is not passed by', async () => {
    const gush = await warmedUp(backend.gush());
    const other = backend.gush();
    await other.queue().pause();
    const flow = await gush.enqueue(Peek);
    expect(flow.counts).toEqual({ total: 1, enqueued: 1 });
    await other.queue().resume();
    expect((await flow.wait()).status).toBe('finished');
  });

  test('a burst of flows is stored in order, and run within the concurrency', async () => {
    const gush = await warmedUp(backend.gush(), 60);
    const { Gauged, most } = gaugedJob(1);
    const Pair = workflowOf((flow) => flow.run(Gauged, { after: flow.run(Peek) }));
    const flows = await Promise.all(Array.from({ length: 400 }, () => gush.start(Pair)));
    await Promise.all(flows.map((flow) => flow.result()));
    const listed = await gush.list({ limit: 400 });
    expect(listed.map(({ id }) => id).reverse()).toEqual(flows.map(({ id }) => id));
    expect(most()).toBeLessThanOrEqual(60);
  });

  test('a job on another queue is carried on with only if the worker serves that queue and it is not paused', async () => {
    const gush = backend.gush();
    await gush.queue('paused').pause();
    await gush.worker({ queues: ['gush', 'served', 'paused'] });
    const Hop = workflowOf((flow, queue) => flow.run(Peek, { after: flow.run(Peek), queue }));
    for (const queue of ['paused', 'elsewhere']) {
      const flow = await gush.start(Hop, { args: [queue] });
      await eventually(async () => expect((await flow.reload()).counts.succeeded).toBe(1));
      await (await gush.start(Hop, { args: ['served'] })).result();
      expect((await flow.reload()).counts).toEqual({ total: 2, succeeded: 1, enqueued: 1 });
    }
  });
});

test('a job for another queue skips the queue, unless one starts beside it that may block the event loop', async () => {
  const gush = memoryGush();
  await gush.worker({ queues: ['gush', 'other'] });
  const { runtime } = gush as any;
  const send = runtime.send.bind(runtime);
  let opened: { queue: string; token: string | null }[] = [];
  runtime.send = (write: any) => (opened.push(...(write.open ?? [])), send(write));
  const isClaimed = async (Beside?: typeof Job) => {
    opened = [];
    const Hop = workflowOf((flow) => {
      const root = flow.run(Peek);
      flow.run(Peek, { after: root, queue: 'other' });
      if (Beside) flow.run(Beside as any, { after: root });
    });
    await (await gush.start(Hop)).result();
    return opened.find(({ queue }) => queue === 'other')!.token !== null;
  };
  await expect.poll(() => isClaimed(), { timeout: 30_000 }).toBe(true);
  expect(await isClaimed(jobOf('Unmeasured'))).toBe(false);
});
