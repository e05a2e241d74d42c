import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Boom, byName, finish, job, workflow } from './helpers.ts';

test('a sub-workflow hands retries down, at any depth, to the jobs that set none', async () => {
  const Inner = workflow((w) => w.run(Boom), { storedAs: 'Inner' });
  const Child = workflow((w) => {
    w.run(Boom);
    w.run(Boom, { name: 'never', retries: 0 });
    w.map(Boom, { name: 'map', over: [1] });
    w.map(Inner, { name: 'each', over: [1], retries: 1 });
    w.run(Inner);
  });
  const flow = await finish(
    workflow((w) => {
      w.run(Child, { name: 'child', retries: 2, backoff: '0s' });
      w.sequential(() => w.run(Inner), { retries: 1, backoff: '0s' });
    }),
  );
  expect(await byName(flow, 'attempts')).toMatchObject({
    child: 1,
    'child/Boom': 3,
    'child/never': 1,
    'child/map/0': 3,
    'child/each/0/Boom': 2,
    'child/Inner/Boom': 3,
    'Inner/Boom': 2,
  });
});

test.for([
  [1, 5],
  [5, 1],
])('a limit of %s on a map of workflows holds beside a limit of %s inside them', async ([outer, inner]) => {
  let running = 0;
  const Count = job('Count', async () => {
    const seen = ++running;
    for (let turn = 0; turn < 20; turn++) await tick();
    running--;
    return seen;
  });
  const Child = workflow((w) => w.run(Count, { limit: { key: 'inner', concurrency: inner } }));
  const limit = { key: 'outer', concurrency: outer };
  expect((await finish(workflow((w) => w.map(Child, { over: [1, 2, 3, 4], limit })))).output).toEqual([1, 1, 1, 1]);
});
