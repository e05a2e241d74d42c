import { expect, test } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { Boom, jobOf, Noop, ran, refused, Simple, working, workflowOf } from './helpers.ts';

onEachBackend((backend) => {
  /** Six callers on two connections, all at once. */
  function race<T>(call: (gush: ReturnType<typeof backend.gush>, at: number) => Promise<T>) {
    const callers = [backend.gush(), backend.gush()];
    return Promise.allSettled(Array.from({ length: 6 }, (_, at) => call(callers[at % 2]!, at)));
  }
  const outcomes = (results: PromiseSettledResult<{ created: boolean }>[]) =>
    results.map((one) => (one.status === 'fulfilled' ? String(one.value.created) : String(one.reason.name))).sort();

  test('a created flow is pending, and a started one running, with or without a worker', async () => {
    const gush = backend.gush();
    const flow = await gush.create(Simple, { args: [1], globals: { user: 2 } });
    expect(flow.created).toBe(true);
    expect(flow.toJSON()).toEqual({
      id: flow.id,
      name: 'Simple',
      status: 'pending',
      args: [1],
      globals: { user: 2 },
      output: null,
      error: null,
      createdAt: expect.stringMatching(/^\d{4}-.*Z$/),
      startedAt: null,
      finishedAt: null,
      expiresAt: null,
      counts: { total: 1, pending: 1 },
    });
    await flow.start();
    expect([flow.status, flow.counts]).toEqual(['running', { total: 1, enqueued: 1 }]);
    expect((await backend.gush().find(flow.id)).toJSON()).toEqual(flow.toJSON());
  });

  test('the same id gives the existing flow, and starts it only if it is pending', async () => {
    const gush = backend.gush();
    const options = { id: 'order-1', args: [{ a: 1, b: 2 }] };
    await gush.create(Simple, options);
    const again = await gush.create(Simple, { ...options, args: [{ b: 2, a: 1 }] });
    expect([again.created, again.status]).toEqual([false, 'pending']);
    const started = await gush.start(Simple, options);
    expect([started.created, started.status]).toEqual([false, 'running']);
    await started.stop();
    expect((await gush.start(Simple, options)).status).toBe('stopped');
    await refused(gush.start(Simple, { id: 'order-1', args: [2] }), 'FlowConflictError', 'other arguments');
    await refused(
      gush.start(
        workflowOf(() => {}),
        options,
      ),
      'FlowConflictError',
      'a flow of Simple',
    );
  });

  test('of callers that race with one id, one creates it, and its job runs once', async () => {
    let runs = 0;
    const Count = jobOf('Count', () => ++runs);
    const Once = workflowOf((flow) => flow.run(Count));
    const gush = await working(backend.gush().register(Count));
    const results = await race((caller, at) => caller[at < 3 ? 'create' : 'start'](Once, { id: 'once' }));
    expect(outcomes(results)).toEqual([...Array(5).fill('false'), 'true']);
    expect([await (await gush.find('once')).result(), runs, await gush.count()]).toEqual([1, 1, 1]);
  });

  test('of callers that race with unique, one starts and the rest store nothing', async () => {
    const results = await race((caller) => caller.start(Simple, { args: [1], unique: true }));
    expect(outcomes(results)).toEqual([...Array(5).fill('FlowOverlapError'), 'true']);
    expect(await backend.gush().count()).toBe(1);
  });

  test('unique holds from start to end, by workflow or by key, and is checked after id', async () => {
    const gush = backend.gush();
    const Other = workflowOf((flow) => flow.run(Noop));
    const first = await gush.start(Other, { unique: 'k', id: 'first' });
    const second = await gush.create(Simple, { args: [1], unique: 'k' });
    await expect(second.start()).rejects.toMatchObject({ name: 'FlowOverlapError', flowId: 'first' });
    expect((await second.reload()).status).toBe('pending');
    expect((await gush.start(Other, { unique: 'k', id: 'first' })).created).toBe(false);
    await gush.start(Other, { unique: true });
    await gush.start(Other, { unique: 'other' });
    await first.stop();
    await refused(second.start(), 'FlowOverlapError');
    await first.cancel();
    await second.start();
    await refused(first.retry(), 'FlowOverlapError');
    await second.destroy({ force: true });
    expect((await first.retry()).status).toBe('running');
  });

  test('a flow that finishes or fails frees its unique key', async () => {
    const gush = await working(backend.gush());
    const statuses = [];
    for (const job of [Boom, Noop, Noop])
      statuses.push((await (await gush.enqueue(job, { unique: 'k' })).wait()).status);
    expect(statuses).toEqual(['failed', 'finished', 'finished']);
  });

  test('namespaces share no flow, job or key', async () => {
    const [one, other] = [backend.gush(), await working(backend.gush({ namespace: `${backend.namespace}-2` }))];
    const unserved = await one.enqueue(Noop, { id: 'same', unique: true });
    await (await other.enqueue(Noop, { id: 'same', unique: true })).result();
    expect((await unserved.reload()).counts).toEqual({ total: 1, enqueued: 1 });
    expect(await one.workers()).toEqual([]);
  });
});

test('configure does not run again for an id that exists', async () => {
  let runs = 0;
  const [gush, Counted] = [memoryGush(), workflowOf(() => runs++)];
  await gush.create(Counted, { id: 'x' });
  await gush.create(Counted, { id: 'x' });
  expect(runs).toBe(1);
});

test('params by job name lie over those of configure', async () => {
  const gush = memoryGush();
  const flow = await ran(gush, Simple, { args: [1], globals: { extra: 0 }, params: { Echo: { extra: 2 } } });
  expect(flow.output).toEqual({ value: 1, extra: 2 });
  await expect(gush.create(Simple, { params: { Eho: {} } })).rejects.toThrow('Did you mean "Echo"');
});

test.each<[object, string]>([
  [{ arg: [] }, 'Did you mean "args"'],
  [{ args: 'x' }, 'must be an array'],
  [{ globals: [] }, 'globals must be an object'],
  [{ id: '' }, 'The id of a flow'],
  [{ ttl: 60 }, 'a duration with a unit'],
  [{ unique: 1 }, 'unique'],
])('create refuses %j', (options, message) =>
  refused(memoryGush().create(Simple, options), 'ValidationError', message),
);

test('a job is not a workflow, nor a workflow a job', async () => {
  await expect(memoryGush().start(Noop as any)).rejects.toThrow('Use enqueue');
  await expect(memoryGush().enqueue(Simple as any)).rejects.toThrow('Use create or start');
});
