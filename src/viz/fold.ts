/** Makes a graph of any size small enough to draw. It uses no library and nothing of Node, so a browser can run it. */
import type { Counts, CriticalStep, GraphNode } from '../engine/data.js';
import type { Graph } from '../engine/graph.js';
import { isSettled } from '../engine/states.js';
import type { Box, Drawing } from './drawing.js';
import { type Detail, group, type Grouping, type Layers, layersOf } from './group.js';
import { outwards, wire } from './links.js';

export type { Box, Drawing, Link } from './drawing.js';

const MAX_BOXES = 60;
const FAILURES_PER_CLASS = 3;
const MAX_FAILURES = 6;
const MAX_SLOW_STEPS = 3;

/** Tried in turn, until one gives a drawing that is small enough. */
const DETAILS: Detail[] = [
  { merge: 'none', ends: Infinity, nesting: Infinity },
  { merge: 'name', ends: Infinity, nesting: Infinity },
  { merge: 'shape', ends: Infinity, nesting: Infinity },
  { merge: 'class', ends: Infinity, nesting: Infinity },
  { merge: 'shape', ends: 3, nesting: Infinity },
  { merge: 'shape', ends: Infinity, nesting: 1 },
  { merge: 'shape', ends: Infinity, nesting: 0 },
  { merge: 'class', ends: 3, nesting: 2 },
  { merge: 'level', ends: Infinity, nesting: 2 },
  { merge: 'level', ends: 3, nesting: 1 },
  // This one always fits: at most 13 levels of 2 groups, 10 bands, and the jobs kept apart.
  { merge: 'level', ends: 2, nesting: 0 },
];

export interface FoldOptions {
  /** Keep the critical path's longest jobs out of the folds, as a few failed jobs always are. */
  showSlowest?: boolean;
  /** Fold a small graph too, if more jobs than this stand side by side. */
  widest?: number;
}

export function fold(graph: Graph, options: FoldOptions = {}): Drawing {
  const settled = graph.nodes.every((node) => node.state !== null && isSettled(node.state));
  const steps = settled ? graph.criticalPath() : [];
  const path = steps.map((step) => graph.numberOf(step.name));
  const layers = layersOf(graph);
  const slow = options.showSlowest ? slowest(steps).map((step) => graph.numberOf(step.name)) : [];
  const apart = new Set([...someFailures(graph, layers), ...slow]);
  const counts: Counts = { total: 0 };
  for (const node of graph.nodes) count(counts, node);

  for (let attempt = 0; ; attempt++) {
    const detail = DETAILS[attempt]!;
    const isLast = attempt === DETAILS.length - 1;
    const grouping = group(graph, layers, apart, detail, MAX_BOXES);
    if (!grouping) continue;
    const boxes = boxesOf(graph, layers, grouping, path);
    const { links, thinned, tangled } = wire(graph, grouping, boxes, path);
    if (tangled && !isLast) continue;
    if (attempt === 0 && breadthOf(boxes) > (options.widest ?? Infinity)) continue;
    return { name: graph.name, flowId: graph.flowId, counts, boxes, links, thinned, critical: totalOf(steps) };
  }
}

function breadthOf(boxes: Box[]): number {
  const besides = (box: Box): Box[] => boxes.filter(({ within, rank }) => within === box.within && rank === box.rank);
  return Math.max(0, ...boxes.map((box) => besides(box).length));
}

/** A container fails because a job inside it did, so only that job is worth the space. */
function someFailures(graph: Graph, { containers }: Layers): number[] {
  const jobs: number[] = [];
  for (const [job, node] of graph.nodes.entries()) {
    if (node.state !== 'failed' || containers.has(job)) continue;
    if (jobs.filter((other) => graph.nodes[other]!.class === node.class).length < FAILURES_PER_CLASS) jobs.push(job);
    if (jobs.length === MAX_FAILURES) break;
  }
  return jobs;
}

function slowest(steps: CriticalStep[]): CriticalStep[] {
  const longestFirst = (a: CriticalStep, b: CriticalStep): number => b.queued + b.running - a.queued - a.running;
  return steps.reduce<CriticalStep[]>((top, step) => [...top, step].sort(longestFirst).slice(0, MAX_SLOW_STEPS), []);
}

function totalOf(steps: CriticalStep[]): Drawing['critical'] {
  if (steps.length === 0) return null;
  const sum = (part: 'queued' | 'running'): number => steps.reduce((total, step) => total + step[part], 0);
  return { jobs: steps.length, queued: sum('queued'), running: sum('running') };
}

function boxesOf(graph: Graph, { level, tiers }: Layers, { groupOf, hidden }: Grouping, path: number[]): Box[] {
  const { within } = graph.topology();
  const boxes: Box[] = [];
  const firstLevels: number[] = [];
  for (const job of tiers.flat()) {
    const id = groupOf[job]!;
    const node = graph.nodes[job]!;
    const box = (boxes[id] ??= emptyBox(id, groupOf[within[job]!] ?? null, node));
    if (hidden[job]) {
      box.hidden++;
      continue;
    }
    add(box, node);
    box.steps = Math.max(box.steps, level[job]! - (firstLevels[id] ??= level[job]!) + 1);
    if (box.within !== null) boxes[box.within]!.frame = true;
  }
  for (const id of new Set(path.map((job) => groupOf[job]!))) {
    for (const outer of outwards(boxes, id)) boxes[outer]!.critical = true;
  }
  return boxes;
}

function emptyBox(id: number, within: number | null, node: GraphNode): Box {
  const { name, kind, when, optional, queue, label } = node;
  return {
    id,
    within,
    frame: false,
    rank: 0,
    first: name,
    last: name,
    ownName: ownName(node),
    class: node.class,
    kind,
    when,
    optional,
    queue,
    label,
    counts: { total: 0 },
    steps: 1,
    hidden: 0,
    critical: false,
    enqueuedAt: null,
    startedAt: null,
    finishedAt: null,
  };
}

const SHARED = ['class', 'kind', 'when', 'optional', 'queue', 'label'] as const;

function add(box: Box, node: GraphNode): void {
  count(box.counts, node);
  box.last = node.name;
  if (box.ownName !== null && box.ownName !== ownName(node)) box.ownName = null;
  for (const key of SHARED) if (box[key] !== node[key]) box[key] = null;
  // ISO times in UTC sort as text.
  const { enqueuedAt, startedAt, finishedAt } = node;
  if (enqueuedAt && (!box.enqueuedAt || enqueuedAt < box.enqueuedAt)) box.enqueuedAt = enqueuedAt;
  if (startedAt && (!box.startedAt || startedAt < box.startedAt)) box.startedAt = startedAt;
  if (finishedAt && (!box.finishedAt || finishedAt > box.finishedAt)) box.finishedAt = finishedAt;
}

function count(counts: Counts, { state }: GraphNode): void {
  counts.total++;
  if (state !== null) counts[state] = (counts[state] ?? 0) + 1;
}

function ownName({ name, within }: GraphNode): string {
  return within === null ? name : name.slice(within.length + 1);
}
