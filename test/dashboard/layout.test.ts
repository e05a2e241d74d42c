import { expect, test } from 'vitest';
import { fold } from '../../dist/viz/fold.js';
import { linesOf } from '../../dist/viz/look.js';
import { layOut, type Placed } from '../../web/flow/layout.ts';
import { deploy, graphOf, job, names, randomNodes, times } from '../viz/graphs.js';

const overlap = (a: Placed, b: Placed) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const holds = (a: Placed, b: Placed) =>
  a.x <= b.x && a.y <= b.y && a.x + a.width >= b.x + b.width && a.y + a.height >= b.y + b.height;

const first = times(4, (at) => job(`First${at}`));
const graphs = [
  deploy(),
  graphOf([...first, ...times(4, (at) => job(`Second${at}`, names(first)))]),
  ...times(20, (seed) => graphOf(randomNodes(seed + 1, [10, 60, 400][seed % 3]!))),
];

test.each(graphs)(
  'places every box and line of graph %#, each box in its frame and clear of its neighbours',
  (graph) => {
    const drawing = fold(graph, { widest: 5 });
    const { boxes, lines } = layOut(drawing, { width: 1280, height: 560 });
    expect([boxes.length, lines.length]).toEqual([drawing.boxes.length, linesOf(drawing).length]);
    expect(lines.flatMap(({ points }) => points).filter(({ x, y }) => !Number.isFinite(x + y))).toEqual([]);
    const isMisplaced = (a: Placed) =>
      boxes.some((b) =>
        b.box.id === a.box.within ? !holds(b, a) : b !== a && b.box.within === a.box.within && overlap(a, b),
      );
    expect(boxes.filter(isMisplaced)).toEqual([]);
  },
);
