/** Joins boxes, with as few lines as say the same thing. */
import type { Graph } from '../engine/graph.js';
import type { Box, Link } from './drawing.js';
import type { Grouping } from './group.js';

/** Layout time goes by the number of ranks that lines cross, added up. */
const TIDY_LENGTH = 200;
const MAX_LENGTH = 400;

export interface Wiring {
  links: Link[];
  thinned: boolean;
  /** Too many lines to read, or to lay out quickly. */
  tangled: boolean;
}

/** Also sets each box's rank. `path` is the critical path, as jobs. */
export function wire(graph: Graph, grouping: Grouping, boxes: Box[], path: number[]): Wiring {
  const parents = parentsOfBoxes(graph, grouping, boxes);
  const ancestors = parents.map((direct) => {
    const found = new Set(direct);
    for (const id of found) for (const parent of parents[id]!) found.add(parent);
    return found;
  });
  // A box has more ancestors than any of its ancestors has, so this order puts parents first.
  for (const box of boxes.toSorted((a, b) => ancestors[a.id]!.size - ancestors[b.id]!.size)) {
    box.rank = Math.max(-1, ...parents[box.id]!.map((id) => boxes[id]!.rank)) + 1;
  }
  const critical = criticalPairs(boxes, grouping, path);
  const lengthOf = (links: Link[]): number =>
    links.reduce((sum, { from, to }) => {
      const span = boxes[to[0]!]!.rank - Math.min(...from.map((id) => boxes[id]!.rank));
      return sum + Math.max(1, span) * (from.length + to.length - 1);
    }, 0);

  const all = bundle(boxes, parents, critical);
  if (lengthOf(all) <= TIDY_LENGTH) return { links: all, thinned: false, tangled: false };
  const needed = parents.map((ids, child) =>
    ids.filter((id) => critical.has(`${id} ${child}`) || !ids.some((other) => ancestors[other]!.has(id))),
  );
  const links = bundle(boxes, needed, critical);
  return { links, thinned: needed.flat().length < parents.flat().length, tangled: lengthOf(links) > MAX_LENGTH };
}

function parentsOfBoxes(graph: Graph, { groupOf, hidden }: Grouping, boxes: Box[]): number[][] {
  const { before } = graph.topology();
  const parents = boxes.map(() => new Set<number>());
  const shared = new Map<number, Set<number>>();
  graph.nodes.forEach((node, job) => {
    if (hidden[job] || node.parents.length === 0) return;
    const list = before[job]![0]!;
    const ids = shared.get(list) ?? new Set(before[list]!.map((parent) => groupOf[parent]!));
    if (node.parents.length > 8) shared.set(list, ids);
    for (const id of ids) parents[groupOf[job]!]!.add(id);
  });
  const isApart = (a: number, b: number): boolean => !outwards(boxes, a).includes(b) && !outwards(boxes, b).includes(a);
  return parents.map((ids, id) => [...ids].filter((parent) => isApart(parent, id)).sort((a, b) => a - b));
}

/** A box, then the frames around it. */
export function outwards(boxes: Box[], id: number): number[] {
  const ids = [];
  for (let next: number | null = id; next !== null; next = boxes[next]!.within) ids.push(next);
  return ids;
}

function criticalPairs(boxes: Box[], { groupOf }: Grouping, path: number[]): Set<string> {
  const pairs = new Set<string>();
  const ids = path.map((job) => groupOf[job]!).filter((id, step, all) => id !== all[step - 1]);
  for (let step = 1; step < ids.length; step++) {
    for (const from of outwards(boxes, ids[step - 1]!)) {
      for (const to of outwards(boxes, ids[step]!)) pairs.add(`${from} ${to}`);
    }
  }
  return pairs;
}

/** Three or more boxes that wait for the same three or more are joined through one point. */
function bundle(boxes: Box[], parents: number[][], critical: Set<string>): Link[] {
  const blocks = new Map<string, { from: number[]; to: number[] }>();
  for (const { id, within } of boxes) {
    const key = `${within} ${parents[id]!.join()}`;
    if (!blocks.has(key)) blocks.set(key, { from: parents[id]!, to: [] });
    blocks.get(key)!.to.push(id);
  }
  return [...blocks.values()].flatMap(({ from, to }) => {
    const pairs = from.flatMap((a) => to.map((b) => ({ from: [a], to: [b], critical: critical.has(`${a} ${b}`) })));
    return from.length < 3 || to.length < 3 ? pairs : { from, to, critical: pairs.some((pair) => pair.critical) };
  });
}
