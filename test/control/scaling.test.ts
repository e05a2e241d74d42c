import { Job } from 'gush';
import { expect, test } from 'vitest';
import { nextConcurrency } from '../../dist/engine/client/autoscale.js';
import { latch, memoryGush, onEachBackend } from '../support/backends.ts';

class Note extends Job<{ value?: unknown }> {
  perform() {}
}

onEachBackend((backend) => {
  test('a batcher flushes by size and on close, and tells each caller of its own entry', async () => {
    const gush = backend.gush();
    const batcher = gush.batcher(Note, { size: 3, delay: '1h' });
    const results = await Promise.allSettled([1, new Map(), 3].map((value) => batcher.add({ params: { value } })));
    expect(results).toMatchObject([
      { value: { name: 'Note' } },
      { reason: { name: 'SerializationError' } },
      { value: { name: 'Note' } },
    ]);
    const last = batcher.add({ id: 'last' });
    expect(await gush.count()).toBe(2);
    await gush.close();
    expect((await backend.gush().find((await last).id)).status).toBe('running');
    await expect(batcher.add({})).rejects.toThrow('has been closed');
  });
});

test('a batcher flushes after its delay', async () => {
  expect(await memoryGush().batcher(Note, { delay: '5ms' }).add({})).toMatchObject({ created: true });
});

test('an autoscaled worker follows the depth of its queues, up and down', async () => {
  const release = latch();
  class Block extends Job {
    perform() {
      return release.opened;
    }
  }
  const gush = memoryGush();
  const worker = await gush.worker({ autoscale: { min: 2, max: 6 } });
  expect(worker.concurrency).toBe(2);
  await gush.enqueueMany(
    Block,
    Array.from({ length: 20 }, () => ({})),
  );
  await expect.poll(() => worker.running, { timeout: 30_000 }).toBe(6);
  release.open();
  await expect.poll(() => worker.concurrency, { timeout: 30_000 }).toBe(2);
});

test.each([
  [{ concurrency: 4, running: 4, depth: 100, lag: 20 }, 8],
  [{ concurrency: 20, running: 20, depth: 100, lag: 20 }, 32],
  [{ concurrency: 16, running: 16, depth: 100, lag: 150 }, 16],
  [{ concurrency: 16, running: 16, depth: 100, lag: 400 }, 8],
  [{ concurrency: 2, running: 2, depth: 100, lag: 400 }, 2],
  [{ concurrency: 16, running: 1, depth: 0, lag: 20 }, 12],
])('under %j the concurrency becomes %i', (load, expected) => {
  expect(nextConcurrency({ min: 2, max: 32 }, load)).toBe(expected);
});

test('bad bounds are refused', async () => {
  await expect(memoryGush().worker({ autoscale: { min: 4, max: 2 } })).rejects.toThrow(
    'max of autoscale must be a whole number of at least 4',
  );
  await expect(memoryGush().worker({ autoscale: { min: 1, max: 2 }, concurrency: 2 })).rejects.toThrow('not both');
});
