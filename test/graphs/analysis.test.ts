import { render } from 'gush/viz';
import { expect, test } from 'vitest';
import { memoryGush } from '../support/backends.ts';
import { Boom, finish, Ok, workflow } from './helpers.ts';

const Child = workflow((w) => w.run(Ok, { name: 'y', after: w.run(Ok, { name: 'x' }) }));
const Diamond = workflow((w) => {
  w.run(Ok, { name: 'd', after: ['b', 'c'] });
  w.run(Ok, { name: 'b', after: 'a' });
  w.run(Child, { name: 'c', after: 'a', wait: '20ms' });
  w.run(Ok, { name: 'a' });
});

test('an unsaved workflow has an order, levels, ancestors and descendants', async () => {
  const gush = memoryGush();
  const graph = await gush.graph(Diamond);
  expect(graph.order()).toEqual(['a', 'b', 'c', 'd']);
  expect(graph.levels()).toEqual([['a'], ['b', 'c'], ['d']]);
  expect([graph.ancestors('d'), graph.descendants('b'), graph.ancestors('a')]).toEqual([['a', 'b', 'c'], ['d'], []]);
  expect(() => graph.ancestors('z')).toThrow('has no job "z"');
  expect(await gush.count()).toBe(0);
});

test("a flow's graph includes the jobs added at run time", async () => {
  const graph = await (await finish(Diamond)).graph();
  expect(graph.levels()).toEqual([['a'], ['b', 'c/x'], ['c/y'], ['c'], ['d']]);
  expect([graph.ancestors('c/y'), graph.descendants('c/x')]).toEqual([
    ['a', 'c/x'],
    ['c/y', 'c', 'd'],
  ]);
});

test('the critical path passes through a sub-workflow', async () => {
  const flow = await finish(
    workflow((w) => w.sequential(() => [w.run(Ok), w.run(Child, { name: 'c' }), w.run(Ok, { wait: '20ms' })])),
  );
  const path = (await flow.graph()).criticalPath();
  expect(path.map(({ name }) => name)).toEqual(['Ok', 'c/x', 'c/y', 'Ok-2']);
  expect(path.at(-1)!.queued).toBeGreaterThan(0);
});

test('a flow that uses every feature is drawn in every format', async () => {
  const made = workflow((w) => {
    w.sequential(() => {
      w.map(Child, { name: 'regions', over: [1, 2] });
      w.gate('signoff', { timeout: '1ms', onTimeout: 'approve' });
      for (const name of ['p', 'q'])
        w.concurrent(() => Array.from({ length: 20 }, (_, at) => w.run(Ok, { name: name + at })));
      w.run(Ok, { name: 'deploy', compensate: Ok });
      w.run(Boom);
      w.run(Ok, { name: 'alert', when: 'failed' });
    });
  });
  const graph = await (await finish(made)).graph();
  for (const format of ['dot', 'mermaid', 'svg'] as const) {
    const [saved, unsaved] = [
      await render(graph, { format }),
      await render(await memoryGush().graph(made), { format }),
    ];
    for (const name of ['regions', 'signoff', 'deploy', 'alert'])
      expect([saved, unsaved]).toEqual([0, 1].map(() => expect.stringContaining(name)));
    expect(saved).toContain('undo');
  }
  expect(await render(graph, { timeline: true })).toContain('deploy');
  expect(Buffer.from(await render(graph, { format: 'png' })).toString('latin1', 1, 4)).toBe('PNG');
});
