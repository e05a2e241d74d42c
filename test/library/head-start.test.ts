import { AsyncLocalStorage } from 'node:async_hooks';
import { FlowOverlapError, type Gush, Job, Workflow } from 'gush';
import { expect, test } from 'vitest';
import { onEachBackend } from '../support/backends.ts';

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
async function warmedUp(gush: Gush) {
  await gush.worker({ concurrency: 1 });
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
});
