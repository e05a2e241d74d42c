import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { at, book, chain, deploy, graphOf, job, names, ran, randomNodes, times } from './graphs.js';

describe('order', () => {
  test('groups jobs by level, as declared', () => {
    expect(book().levels()).toEqual([['FetchBook'], ['RenderPdf', 'RenderEpub', 'IndexBook'], ['Publish']]);
  });

  test('puts a container after its jobs, which wait for its parents', () => {
    const graph = graphOf([job('End', ['Sub']), job('Sub', ['Start']), job('Sub/A'), job('Sub/A/B'), job('Start')]);
    expect(graph.order()).toEqual(['Start', 'Sub/A/B', 'Sub/A', 'Sub', 'End']);
    expect(graph.ancestors('Sub/A/B')).toEqual(['Start']);
    expect(graph.descendants('Sub/A')).toEqual(['Sub', 'End']);
  });

  test('an undo inside a container may wait for what came after the container', () => {
    const undo = job('Sub/Undo', ['End'], { kind: 'undo' });
    expect(graphOf([job('Sub'), job('Sub/A'), job('End', ['Sub']), undo]).order()).toEqual([
      'Sub/A',
      'Sub',
      'End',
      'Sub/Undo',
    ]);
  });

  test('holds for any graph, and ancestors mirror descendants', () => {
    fc.assert(
      fc.property(fc.nat(), (seed) => {
        const graph = graphOf(randomNodes(seed, 25).reverse());
        const order = graph.order();
        expect(order.toSorted()).toEqual(names(graph.nodes).sort());
        for (const { name, parents } of graph.nodes) {
          for (const parent of parents) expect(order.indexOf(parent)).toBeLessThan(order.indexOf(name));
          expect(graph.descendants(name)).toEqual(order.filter((other) => graph.ancestors(other).includes(name)));
        }
      }),
      { seed: 1, numRuns: 20 },
    );
  });

  test('takes a deep chain declared backwards', () => {
    expect(graphOf(chain(50_000).reverse()).levels()).toHaveLength(50_000);
  });

  test('suggests the nearest name', () => {
    expect(() => book().ancestors('Publsh')).toThrow(/no job "Publsh".*Publish/);
  });
});

describe('criticalPath', () => {
  test('follows the last parent to finish, and splits its time', () => {
    expect(book().criticalPath()).toEqual([
      { name: 'FetchBook', queued: 100, running: 1200 },
      { name: 'RenderPdf', queued: 200, running: 4400 },
      { name: 'Publish', queued: 300, running: 800 },
    ]);
  });

  test('goes through containers, and from the forward work to the undos', () => {
    const path = ['Build', 'Test/2', 'Approve', 'Release/Migrate', 'Release/Switch', 'Page', 'Rollback'];
    expect(names(deploy().criticalPath())).toEqual(path);
  });

  test('looks past a job that never ran', () => {
    const graph = graphOf([
      job('Slow', [], ran(0, 0, 9, 'failed')),
      job('Quick', [], ran(0, 0, 1)),
      job('Blocked', ['Slow'], { state: 'blocked' }),
      job('Clean', ['Blocked', 'Quick'], ran(9, 9, 10)),
      job('Skipped', ['Quick'], { state: 'skipped', finishedAt: at(11) }),
    ]);
    expect(names(graph.criticalPath())).toEqual(['Slow', 'Clean']);
  });

  test('keeps a whole chain that ran within one millisecond', () => {
    expect(names(graphOf(chain(3, () => ran(0, 0, 0))).criticalPath())).toEqual(times(3, (i) => `Step-${i}`));
  });

  test('is empty without times', () => {
    expect(graphOf(chain(3)).criticalPath()).toEqual([]);
  });
});
