import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fold } from '../../dist/viz/fold.js';
import { linesOf, titleOf } from '../../dist/viz/look.js';
import { book, chain, fan, graphOf, job, names, ran, randomNodes, times } from './graphs.js';

const titles = (graph) => fold(graph).boxes.map(titleOf);

test('draws 60 jobs whole, and folds 61', () => {
  expect(titles(fan(58))).toEqual(names(fan(58).nodes));
  expect(titles(fan(59))).toEqual(['List', 'Resize × 59', 'Zip']);
});

test('folds a fan, keeping three failures apart and counting the rest', () => {
  const { boxes, links } = fold(fan(10_000, [5, 6, 7, 8]));
  expect(boxes.map(titleOf)).toEqual(['List', 'Resize × 9,997', 'Resize-5', 'Resize-6', 'Resize-7', 'Zip']);
  expect(boxes[1].counts).toEqual({ total: 9997, succeeded: 9996, failed: 1 });
  expect(links).toHaveLength(8);
});

test('keeps the names of a few jobs of one class beside a fan', () => {
  const gates = ['Legal', 'Finance'].map((name) => job(name, [], { class: 'Gate', kind: 'gate' }));
  expect(titles(graphOf([...gates, ...times(100, (i) => job(`Mail-${i}`))]))).toEqual([
    'Legal',
    'Finance',
    'Mail × 100',
  ]);
});

test('shows the shape of a mapped workflow once', () => {
  const items = times(500, (i) => [
    job(`Ship/${i}`, [], { kind: 'workflow' }),
    job(`Ship/${i}/Pack`),
    job(`Ship/${i}/Post`, [`Ship/${i}/Pack`]),
  ]);
  const { boxes, links } = fold(graphOf([job('Ship', [], { kind: 'map' }), ...items.flat()]));
  expect(boxes.map((box) => [titleOf(box), box.within, box.frame])).toEqual([
    ['Ship', null, true],
    ['Ship × 500', 0, true],
    ['Pack × 500', 1, false],
    ['Post × 500', 1, false],
  ]);
  expect(links).toEqual([{ from: [2], to: [3], critical: false }]);
});

test('folds parallel chains by shape', () => {
  const chains = times(300, (i) => [job(`Get-${i}`), job(`Put-${i}`, [`Get-${i}`])]);
  expect(titles(graphOf(chains.flat()))).toEqual(['Get × 300', 'Put × 300']);
});

test('folds the middle of a chain around its failure', () => {
  const state = (i) => ({ state: i < 500 ? 'succeeded' : i === 500 ? 'failed' : 'blocked' });
  expect(titles(graphOf(chain(100_000, state))).join()).toBe(
    'Step-0,Step-1,Step-2,Step × 497,Step-500,Step × 99,496,Step-99997,Step-99998,Step-99999',
  );
});

test('folds a binary tree by level', () => {
  const tree = times(2 ** 14 - 1, (i) => job(`Node-${i}`, i > 0 ? [`Node-${(i - 1) >> 1}`] : []));
  expect(fold(graphOf(tree)).boxes.map((box) => box.counts.total)).toEqual(times(14, (level) => 2 ** level));
});

test('reads a shared list of parents once, not once a job', () => {
  let reads = 0;
  const first = times(1000, (i) => job(`A-${i}`, [], ran(0, 0, 1)));
  const parents = new Proxy(names(first), {
    get: (list, key) => ((reads += Number(key === '0')), Reflect.get(list, key)),
  });
  const graph = graphOf([...first, ...times(1000, (i) => job(`B-${i}`, parents, ran(1, 1, 2)))]);
  expect(titles(graph)).toEqual(['A × 1,000', 'B × 1,000']);
  expect(reads).toBe(1);
});

test('joins two small blocks through one point', () => {
  const first = times(20, (i) => job(`A-${i}`));
  const drawing = fold(graphOf([...first, ...times(20, (i) => job(`B-${i}`, names(first)))]));
  expect(drawing.links).toHaveLength(1);
  expect(linesOf(drawing)).toHaveLength(40);
});

test('leaves out implied links before it folds a dense graph', () => {
  const drawing = fold(
    graphOf(
      times(40, (i) =>
        job(
          `J-${i}`,
          times(i, (parent) => `J-${parent}`),
        ),
      ),
    ),
  );
  expect([drawing.boxes.length, drawing.links.length, drawing.thinned]).toEqual([40, 39, true]);
});

test('marks the critical path only once every job has settled', () => {
  const { boxes, links, critical } = fold(book());
  expect(boxes.filter((box) => box.critical).map(titleOf)).toEqual(['FetchBook', 'RenderPdf', 'Publish']);
  expect(links.filter((link) => link.critical).map(({ from, to }) => [...from, ...to])).toEqual([
    [0, 1],
    [1, 4],
  ]);
  expect(critical).toEqual({ jobs: 3, queued: 600, running: 6400 });
  expect(fold(graphOf([...book().nodes, job('Late', [], { state: 'pending' })])).critical).toBeNull();
});

test('any graph ends up small, with every job counted once and every line going forward', () => {
  fc.assert(
    fc.property(fc.nat(), fc.constantFrom(10, 60, 200, 3000), fc.boolean(), (seed, size, showSlowest) => {
      const drawing = fold(graphOf(randomNodes(seed, size)), { showSlowest });
      const { boxes, links } = drawing;
      expect(boxes.length).toBeLessThanOrEqual(60);
      expect(linesOf(drawing).length).toBeLessThanOrEqual(400);
      expect(boxes.reduce((sum, box) => sum + box.counts.total + box.hidden, 0)).toBe(size);
      expect(links.filter(({ from, to }) => from.some((id) => boxes[id].rank >= boxes[to[0]].rank))).toEqual([]);
    }),
    { seed: 1, numRuns: 80 },
  );
});
