/** Decides which jobs share a box. */
import type { Graph } from '../engine/graph.js';

/** How much of a graph to keep apart. */
export interface Detail {
  /**
   * When jobs side by side share a box, from strictest to loosest: never; when their names differ only in numbers and
   * their shape is the same; when their class, conditions and parents' boxes are; when their class is; always.
   */
  merge: 'none' | 'name' | 'shape' | 'class' | 'level';
  /** How many steps to keep at each end of a long graph. */
  ends: number;
  /** How many containers deep to look. */
  nesting: number;
}

/** Where each job lies. */
export interface Layers {
  /** The length of the longest chain of parents that leads to a job inside its container. */
  level: Int32Array;
  /** The jobs at each depth of nesting, parents first. */
  tiers: number[][];
  containers: Set<number>;
}

export interface Grouping {
  /** Each job's group, counted from 0. A hidden job has that of its container. */
  groupOf: Int32Array;
  hidden: Uint8Array;
}

export function layersOf(graph: Graph): Layers {
  const { before, sorted, within } = graph.topology();
  const level = new Int32Array(before.length);
  const tiers: number[][] = [];
  for (const point of sorted) {
    const node = graph.nodes[point];
    if (!node) {
      for (const parent of before[point]!) level[point] = Math.max(level[point]!, level[parent]! + 1);
      continue;
    }
    if (node.parents.length > 0) level[point] = level[before[point]![0]!]!;
    let nesting = 0;
    for (let outer = within[point]!; outer >= 0; outer = within[outer]!) nesting++;
    (tiers[nesting] ??= []).push(point);
  }
  return { level, tiers, containers: new Set(within) };
}

/** Gives up, with null, on passing `limit` groups. The jobs in `apart` get a group each, unless they are hidden. */
export function group(
  graph: Graph,
  layers: Layers,
  apart: Set<number>,
  detail: Detail,
  limit: number,
): Grouping | null {
  const { before, within } = graph.topology();
  const { level, tiers, containers } = layers;
  const groupOf = new Int32Array(graph.nodes.length).fill(-1);
  const hidden = new Uint8Array(graph.nodes.length);
  const groups = new Map<string, number>();
  const closed = new Set<number>();
  const frameOf = (job: number): number => groupOf[within[job]!] ?? -1;

  const lineages = new Map<number, string>();
  const lineageOf = (list: number): string => {
    const known = lineages.get(list);
    if (known !== undefined) return known;
    const lineage = [...new Set(before[list]!.map((parent) => groupOf[parent]!))].sort((a, b) => a - b).join();
    if (before[list]!.length > 1) lineages.set(list, lineage);
    return lineage;
  };

  const likenessOf = (job: number): string => {
    const node = graph.nodes[job]!;
    if (detail.merge === 'none' || apart.has(job)) return `job ${job}`;
    const place = `${level[job]} ${containers.has(job)}`;
    if (detail.merge === 'level') return place;
    if (detail.merge === 'class') return `${place} ${node.kind} ${node.class}`;
    const lineage = node.parents.length > 0 ? lineageOf(before[job]![0]!) : '';
    const shape = `${place} ${lineage} ${node.when} ${node.optional} ${node.kind} ${node.class}`;
    if (detail.merge === 'shape' || graph.nodes[within[job]!]?.kind === 'map') return shape;
    return `${shape} ${node.name.slice(node.name.lastIndexOf('/') + 1).replace(/-?\d+/g, '')}`;
  };

  for (const [nesting, jobs] of tiers.entries()) {
    const bandOf = bands(jobs, frameOf, level, apart, detail.ends);
    for (const job of jobs) {
      const frame = frameOf(job);
      if (closed.has(frame)) {
        groupOf[job] = frame;
        hidden[job] = 1;
        continue;
      }
      const band = bandOf(job);
      const key = `${frame} ${band === null ? likenessOf(job) : `band ${band}`}`;
      if (!groups.has(key)) {
        if (groups.size === limit) return null;
        if (band !== null || nesting >= detail.nesting) closed.add(groups.size);
        groups.set(key, groups.size);
      }
      groupOf[job] = groups.get(key)!;
    }
  }
  return { groupOf, hidden };
}

/** Cuts the middle of each frame into bands of levels, around the jobs kept apart. Null means outside every band. */
function bands(
  jobs: number[],
  frameOf: (job: number) => number,
  level: Int32Array,
  apart: Set<number>,
  ends: number,
): (job: number) => number | null {
  if (ends === Infinity) return () => null;
  const frames = new Map<number, { last: number; cuts: number[] }>();
  for (const job of jobs) {
    const frame = frames.get(frameOf(job)) ?? { last: 0, cuts: [] };
    frames.set(frameOf(job), frame);
    frame.last = Math.max(frame.last, level[job]!);
    if (apart.has(job)) frame.cuts.push(level[job]!);
  }
  return (job) => {
    const { last, cuts } = frames.get(frameOf(job))!;
    const at = level[job]!;
    if (last <= 2 * ends || at < ends || at > last - ends || cuts.includes(at)) return null;
    return cuts.filter((cut) => cut < at).length;
  };
}
