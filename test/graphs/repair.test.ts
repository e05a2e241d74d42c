import { expect, test } from 'vitest';
import { latch, memoryGush, onEachBackend } from '../support/backends.ts';
import { begin, Boom, byName, finish, Hang, job, Ok, Once, states, until, WAIT, workflow } from './helpers.ts';

const chain = (Middle: ReturnType<typeof job>) =>
  workflow((w) => {
    const b = w.run(Middle, { name: 'b', after: w.run(Ok, { name: 'a' }) });
    w.run(Ok, { name: 'side' });
    return w.run(Ok, { name: 'c', params: { value: b } });
  });

onEachBackend((backend) => {
  test('retry runs what did not succeed, with fresh retries, its history and the same key', async () => {
    const keys = new Set<string>();
    const Fourth = job('Fourth', ({ attempt, idempotencyKey }) => {
      keys.add(idempotencyKey);
      if (attempt < 4) throw new Error(`try ${attempt}`);
    });
    const made = workflow((w) =>
      w.sequential(() => [w.run(Ok), w.run(Fourth), w.run(Ok)], { retries: 1, backoff: '1ms' }),
    );
    const flow = await finish(made, backend.gush());
    expect(await (await flow.retry()).wait(WAIT)).toMatchObject({ status: 'finished', error: null });
    expect(await byName(flow, 'attempts')).toEqual({ Ok: 1, Fourth: 4, 'Ok-2': 1 });
    const { history } = await flow.job('Fourth');
    expect(history.map(({ error }) => error?.message)).toEqual(['try 1', 'try 2', 'try 3', undefined]);
    expect(keys.size).toBe(1);
    await expect(flow.retry()).rejects.toThrow('has no failed, blocked or cancelled job');
  });

  test('retry from a job discards expansions and renews keys', async () => {
    const List = job('List', ({ attempt }) => (attempt === 1 ? [1, 2, 3] : [4]));
    const Key = job('Key', ({ idempotencyKey }) => idempotencyKey);
    const made = workflow((w) => w.map(Key, { over: w.run(List, { after: w.run(Ok) }) as any }));
    const flow = await finish(made, backend.gush());
    const [before] = flow.output as string[];
    await (await flow.retry({ from: 'List' })).wait(WAIT);
    expect(await byName(flow, 'attempts')).toEqual({ Ok: 1, List: 2, Key: 2, 'Key/0': 1 });
    expect(flow.counts).toEqual({ total: 4, succeeded: 4 });
    expect(flow.output).not.toEqual([before]);
  });

  test('stop lets a running job end, and start goes on from there', async () => {
    const release = latch();
    const flow = await begin(chain(job('Slow', () => release.opened.then(() => 'done'))), backend.gush());
    await until(flow, { b: 'running' });
    await flow.stop();
    release.open();
    await until(flow, { b: 'succeeded' });
    expect(await flow.job('c')).toMatchObject({ state: 'pending', reason: 'the flow is stopped' });
    expect(await (await flow.start()).result(WAIT)).toBe('done');
  });

  test('resolve takes a running job from its worker', async () => {
    const flow = await begin(chain(Hang), backend.gush());
    await until(flow, { b: 'running' });
    expect(await (await flow.resolve('b', { output: 'by hand' })).result(WAIT)).toBe('by hand');
  });
});

test('retry reruns only the tolerated failures of a map, and then its join', async () => {
  const Odd = job('Odd', ({ item, attempt }) =>
    item === 2 && attempt === 1 ? Promise.reject(new Error('even')) : item,
  );
  const flow = await finish(
    workflow((w) => w.run(Ok, { params: { value: w.map(Odd, { over: [1, 2], tolerate: 1 }) } })),
  );
  expect(flow.output).toEqual([1, null]);
  expect(await (await flow.retry()).result(WAIT)).toEqual([1, 2]);
  expect(await byName(flow, 'attempts')).toMatchObject({ 'Odd/0': 1, 'Odd/1': 2, Ok: 2 });
});

test.for(['running', 'stopped'])('retry works on a flow that is %s', async (status) => {
  const flow = await begin(workflow((w) => [w.run(Ok, { after: w.run(Once) }), w.gate('go')]));
  await until(flow, { Ok: 'blocked' });
  if (status === 'stopped') await flow.stop();
  await flow.retry();
  await until(flow, { Ok: 'succeeded', go: 'waiting' });
  await flow.retry({ from: 'Once' });
  await (await flow.approve('go')).wait(WAIT);
  expect(await byName(flow, 'attempts')).toMatchObject({ Once: 3, Ok: 2 });
});

test('resolve settles a failed job with an output or a skip, and says who did', async () => {
  const given = await (await finish(chain(Boom))).resolve('b', { output: 5, by: 'ops' });
  expect(await given.result(WAIT)).toBe(5);
  expect(await given.job('b')).toMatchObject({
    error: null,
    decision: { verdict: 'resolved', by: 'ops' },
    history: [{ outcome: 'failed' }],
  });
  await expect(given.resolve('b', { skip: true })).rejects.toThrow('b has succeeded');

  const skipped = await (await finish(chain(Boom))).resolve('b', { skip: true });
  expect(skipped).toMatchObject({ status: 'finished', counts: { succeeded: 2, skipped: 2 } });
});

test('resolve refuses a job whose parents have not settled, and changes nothing', async () => {
  const flow = await memoryGush().start(chain(Ok));
  await expect(flow.resolve('c', { output: 1 })).rejects.toThrow('c still waits for b');
  expect(await states(flow)).toEqual({ a: 'enqueued', b: 'pending', side: 'enqueued', c: 'pending' });
});

test('resolve refuses a job inside a handler that would have to run again', async () => {
  const Tidy = workflow((w) => w.run(Boom));
  const made = workflow((w) => [w.run(Boom), w.run(Tidy, { name: 'tidy', after: w.gate('go'), when: 'always' })], {
    failFast: true,
  });
  const flow = await finish(made);
  await expect(flow.resolve('tidy/Boom', { skip: true })).rejects.toThrow('tidy/Boom still waits for go');
});

test('start at chosen jobs runs them and their descendants, and skips the rest', async () => {
  const gush = memoryGush();
  const flow = await gush.create(chain(Ok));
  await gush.worker();
  await expect(flow.start({ jobs: ['sied'] })).rejects.toThrow(/no job "sied".*side/);
  expect(await (await flow.start({ jobs: ['b'] })).result(WAIT)).toBe('b');
  expect(await states(flow)).toEqual({ a: 'skipped', b: 'succeeded', c: 'succeeded', side: 'skipped' });
});

test('start at chosen jobs lifts what failFast had halted', async () => {
  const made = workflow((w) => [w.gate('hold', { after: w.run(Once), when: 'failed' }), w.run(Ok, { wait: '1h' })], {
    failFast: true,
  });
  const flow = await begin(made);
  await until(flow, { hold: 'waiting' });
  await (await (await flow.stop()).start({ jobs: ['Once'] })).wait(WAIT);
  expect([flow.status, await states(flow)]).toEqual([
    'finished',
    { Once: 'succeeded', hold: 'skipped', Ok: 'skipped' },
  ]);
});
