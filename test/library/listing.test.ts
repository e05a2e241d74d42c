import { expect, test } from 'vitest';
import { memoryGush, onEachBackend } from '../support/backends.ts';
import { between, eventually, Noop, refused, Simple, workflowOf } from './helpers.ts';

const Empty = workflowOf(() => {}, 'Empty');
const Plain = workflowOf((flow) => flow.run(Noop), 'Plain');
const ids = async (flows: Promise<{ id: string }[]>) => (await flows).map(({ id }) => id).join('');

onEachBackend((backend) => {
  test('list and count filter, order and page', async () => {
    const gush = backend.gush();
    await gush.create(Plain, { id: 'd' });
    await gush.start(Empty, { id: 'c' });
    await gush.start(Plain, { id: 'b' });
    await gush.start(Simple, { id: 'a', args: [1] });
    expect(await ids(gush.list())).toBe('abcd');
    expect(await ids(gush.list({ order: 'asc', offset: 1, limit: 2 }))).toBe('cb');
    expect(await ids(gush.list({ status: 'running' }))).toBe('ab');
    expect(await ids(gush.list({ status: ['pending', 'finished'] }))).toBe('cd');
    expect(await ids(gush.list({ name: 'Plain', status: 'running' }))).toBe('b');
    expect(await ids(gush.list({ name: Plain }))).toBe('bd');
    expect(await ids(gush.list({ since: '1h', until: new Date(Date.now() + 60_000) }))).toBe('abcd');
    for (const none of [{ until: '1h' }, { since: '2999-01-01' }, { name: 'Nope' }, { status: [] }]) {
      expect([await gush.list(none), await gush.count(none)]).toEqual([[], 0]);
    }
    expect([await gush.count(), await gush.count({ name: 'Plain' }), await gush.count({ status: 'finished' })]).toEqual(
      [4, 2, 1],
    );
    await refused(gush.list({ status: 'runing' as any }), 'ValidationError', 'Did you mean "running"');
  });

  test('list gives the newest 100, or as many as asked for in the order made', async () => {
    const gush = backend.gush();
    const made = (await gush.enqueueMany(Noop, Array(620).fill({}))).map(({ id }) => id);
    const listed = async (options?: object) => (await gush.list(options)).map(({ id }) => id);
    expect(await listed()).toEqual(made.slice(-100).reverse());
    expect(await listed({ limit: Infinity, order: 'asc', offset: 5 })).toEqual(made.slice(5));
    expect(await listed({ limit: 600 })).toEqual(made.slice(20).reverse());
  });

  test('find takes an id or, if asked, the start of a generated one', async () => {
    const gush = backend.gush();
    const { id } = await gush.create(Plain);
    const prefix = id.slice(0, 6);
    await refused(gush.find(prefix), 'FlowNotFoundError', prefix);
    expect((await gush.find(prefix, { prefix: true })).id).toBe(id);
    await gush.create(Plain, { id: prefix });
    expect((await gush.find(prefix, { prefix: true })).id).toBe(prefix);
  });

  test('only expire() deletes, and never a flow that has started and not ended', async () => {
    const gush = backend.gush({ ttl: '1ms' });
    await gush.create(Plain, { id: 'a' });
    await gush.start(Empty, { id: 'b' });
    await gush.start(Plain, { id: 'c' });
    await (await gush.start(Plain, { id: 'd' })).stop();
    await (await (await gush.start(Plain, { id: 'e' })).cancel()).retry();
    await gush.start(Empty, { id: 'f', ttl: 'never' });
    await gush.start(Empty, { id: 'g', ttl: -1 });
    await gush.start(Empty, { id: 'h', ttl: '1h' });
    await eventually(async () => expect(await gush.expire({ dryRun: true })).toBe(2));
    expect(await gush.count()).toBe(8);
    const [mine, theirs] = await Promise.all([gush.expire(), backend.gush().expire()]);
    expect(mine + theirs).toBe(2);
    expect(await ids(gush.list({ order: 'asc' }))).toBe('cdefgh');
    expect((await gush.stats()).jobs.total).toBe(3);
  });

  test("a ttl counts from the flow's end, and flow.expire() changes it", async () => {
    const gush = backend.gush();
    const flow = await gush.start(Plain, { ttl: '1h' });
    expect((await flow.expire('2h')).expiresAt).toBeNull();
    await gush.run(flow);
    expect(between(flow.finishedAt, flow.expiresAt)).toBe(7_200_000);
    expect((await flow.expire('never')).expiresAt).toBeNull();
    await flow.expire('0s');
    await eventually(async () => expect(await gush.expire()).toBe(1));
    await refused(flow.reload(), 'FlowNotFoundError');
  });
});

test('a short unknown id is not taken for a slip of a generated one', async () => {
  const gush = memoryGush();
  await gush.enqueue(Noop);
  await refused(gush.find('p', { prefix: true }), 'FlowNotFoundError', '"gush list" shows');
});
