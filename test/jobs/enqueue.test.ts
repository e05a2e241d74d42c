import { expect, test } from 'vitest';
import { Echo, Noop, refused, working } from '../library/helpers.ts';
import { memoryGush, onEachBackend } from '../support/backends.ts';

onEachBackend((backend) => {
  test('enqueue gives a flow of one job, with its options', async () => {
    const gush = await working(backend.gush());
    const flow = await gush.enqueue(Echo, {
      params: { a: 1 },
      globals: { b: 2 },
      queue: 'mail',
      priority: -1,
      ttl: '1h',
    });
    expect([flow.name, flow.status]).toEqual(['Echo', 'running']);
    expect(await flow.result()).toEqual({ a: 1, b: 2 });
    expect(await flow.jobs()).toMatchObject([{ name: 'Echo', queue: 'mail', priority: -1, attempts: 1 }]);
    expect(flow.expiresAt).not.toBeNull();
  });

  test('enqueueMany gives the flows in the order of its entries', async () => {
    const gush = await working(backend.gush(), { concurrency: 50 });
    const params = Array.from({ length: 1100 }, (_, n) => ({ n }));
    const flows = await gush.enqueueMany(
      Echo,
      params.map((one) => ({ params: one })),
    );
    expect(await Promise.all(flows.map((flow) => flow.result()))).toEqual(params);
  });

  test('an id makes a single job idempotent, even within one batch', async () => {
    const gush = backend.gush();
    const entry = { id: 'mail-1', params: { to: 'a' } };
    expect((await gush.enqueueMany(Echo, [entry, entry])).map(({ created }) => created)).toEqual([true, false]);
    await refused(gush.enqueue(Echo, { ...entry, params: { to: 'b' } }), 'FlowConflictError', 'other params');
    expect(await gush.count()).toBe(1);
  });
});

test('enqueueMany takes mixed classes, or nothing', async () => {
  const gush = memoryGush().register(Echo);
  expect((await gush.enqueueMany([{ job: Noop }, { job: 'Echo' }])).map(({ name }) => name)).toEqual(['Noop', 'Echo']);
  expect(await gush.enqueueMany(Noop, [])).toEqual([]);
});

test('one bad entry stores none', async () => {
  const gush = memoryGush();
  await refused(gush.enqueueMany(Echo, [{}, { params: { n: NaN } }]), 'SerializationError', 'params.n is NaN');
  await refused(gush.enqueueMany(Echo, [{}, { parms: {} } as any]), 'ValidationError', 'Did you mean "params"');
  expect(await gush.count()).toBe(0);
});
