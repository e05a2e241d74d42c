import { expect, test } from 'vitest';
import { gaugedJob } from '../library/helpers.ts';
import { latch, onEachBackend } from '../support/backends.ts';
import { begin, byName, finish, job, Ok, Skip, states, until, WAIT, workflow } from './helpers.ts';

const Square = job('Square', ({ item }) => {
  if (item < 0) throw new Error(`${item} is negative`);
  return item * item;
});

onEachBackend((backend) => {
  test.for([[[]], [[3]], [[3, 1, 2]]])('a map over %j gives its join an array', async ([items]) => {
    const Join = job('Join', (self) => [self.outputsOf(Square), self.payloads[0]!.output]);
    const made = workflow((w) => {
      w.run(Ok, { params: { value: items } });
      w.run(Join, { after: w.map(Square, { over: Ok }) });
    });
    const squares = items!.map((item) => item * item);
    expect((await finish(made, backend.gush())).output).toEqual([squares, squares]);
  });

  test('items that finish in reverse, or need a retry, keep their places', async () => {
    const turns = [latch(), latch(), latch()];
    const Reversed = job('Reversed', async ({ index, item, attempt }) => {
      if (index === 1 && attempt === 1) throw new Error('not yet');
      await turns[index]!.opened;
      return [index, item];
    });
    const made = workflow((w) => w.map(Reversed, { over: ['a', 'b', 'c'], retries: 1, backoff: '1ms' }));
    const flow = await begin(made, backend.gush());
    for (const index of [2, 1, 0]) {
      turns[index]!.open();
      await until(flow, { [`Reversed/${index}`]: 'succeeded' });
    }
    expect(await flow.result(WAIT)).toEqual(['a', 'b', 'c'].map((item, index) => [index, item]));
  });

  test('concurrency holds across workers, and is used in full', async () => {
    const { Gauged, most } = gaugedJob(3);
    await backend.gush().register(Gauged).worker();
    const over = Array.from({ length: 60 }, (_, at) => at);
    const flow = await finish(
      workflow((w) => w.map(Gauged, { over, concurrency: 3 })),
      backend.gush(),
    );
    expect([flow.counts.succeeded, most()]).toEqual([61, 3]);
  });
});

test.for([
  [undefined, 'failed'],
  [1, 'failed'],
  [2, 'finished'],
  ['49%', 'failed'],
  ['50%', 'finished'],
] as const)('two failures in four under tolerate %s', async ([tolerate, status]) => {
  const flow = await finish(workflow((w) => w.map(Square, { over: [1, -2, 3, -4], tolerate })));
  expect(flow.status).toBe(status);
  if (status === 'finished') expect(flow.output).toEqual([1, null, 9, null]);
  else expect(flow.error).toMatchObject({ job: 'Square/1', message: expect.stringContaining('-2 is negative') });
});

test('resultsOf adds each item, state and error', async () => {
  const Report = job('Report', (self) => self.resultsOf(Square));
  const flow = await finish(workflow((w) => w.run(Report, { after: w.map(Square, { over: [2, -1], tolerate: 1 }) })));
  expect(flow.output).toMatchObject([
    { item: 2, state: 'succeeded', output: 4, error: null },
    { item: -1, state: 'failed', output: null, error: { message: '-1 is negative' } },
  ]);
});

test('key names the items, and must be unique', async () => {
  const keyed = (...ids: unknown[]) =>
    finish(workflow((w) => w.map(Ok, { over: ids.map((id) => ({ id })), key: 'id' })));
  expect((await keyed('eu', 7, 'a/b')).output).toEqual(['Ok/eu', 'Ok/7', 'Ok/a%2Fb']);
  expect((await keyed('eu', 'eu')).error!.message).toContain('Two items of Ok have the id "eu"');
  expect((await keyed(undefined)).error!.message).toContain('The key "id" of item 0 of Ok');
});

test('a map over a non-array fails, over a skipped job is skipped, and a skipped item is null', async () => {
  const flow = await finish(
    workflow((w) => {
      w.map(Square, { name: 'text', over: w.run(Ok) as any });
      w.map(Square, { name: 'nothing', over: w.run(Skip) as any, when: 'always' });
      w.map(Skip, { name: 'items', over: [1] });
    }),
  );
  expect(await states(flow)).toMatchObject({ text: 'failed', nothing: 'skipped', items: 'succeeded' });
  expect(flow.error!.message).toMatch(/What text maps over.*an array/);
  expect((await flow.job('items')).output).toEqual([null]);
});

test('a map runs over a picked field, references in an array, another map, and workflows', async () => {
  const Twice = workflow((w, item) => w.run(Ok, { params: { value: item * 2 } }), { storedAs: 'Twice' });
  const flow = await finish(
    workflow((w) => {
      const source = w.run(Ok, { params: { value: { list: [1, 2], one: 5 } } }) as any;
      w.map(Twice, { over: w.map(Square, { over: source.pick('list') }) as any });
      w.map(Square, { name: 'mixed', over: [source.pick('one'), 6] });
    }),
  );
  expect(flow.output).toEqual({ Twice: [2, 8], mixed: [25, 36] });
  expect(await byName(flow, 'within')).toMatchObject({ 'Twice/1': 'Twice', 'Twice/1/Ok': 'Twice/1' });
});
