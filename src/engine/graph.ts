import type { CriticalStep, GraphNode } from './data.js';
import { JobNotFoundError } from './errors.js';
import { suggestion } from './values/suggest.js';

/**
 * A graph by number. A point is a job, numbered as in `nodes`, or a list of parents, numbered after the jobs: linking
 * through a shared list keeps two wide blocks from making a million edges.
 */
export interface Topology {
  /** What each point waits for. A job waits first for its list of parents, then for the jobs inside it. */
  before: number[][];
  /** Every point, each after all that it waits for. */
  sorted: number[];
  /** Each job's container, or -1. */
  within: number[];
}

/** The shape of a flow, or of a workflow that has not been saved. */
export class Graph {
  readonly name: string;
  /** Null for an unsaved workflow. */
  readonly flowId: string | null;
  readonly nodes: GraphNode[];
  readonly #numbers = new Map<string, number>();
  #topology?: Topology;

  constructor(name: string, flowId: string | null, nodes: GraphNode[]) {
    this.name = name;
    this.flowId = flowId;
    this.nodes = nodes;
    nodes.forEach((node, job) => this.#numbers.set(node.name, job));
  }

  node(name: string): GraphNode {
    return this.nodes[this.numberOf(name)]!;
  }

  /** Names, each after all that it waits for. A map or sub-workflow comes after the jobs inside it. */
  order(): string[] {
    return this.levels().flat();
  }

  /** Names, grouped by the length of the longest chain that leads to them. */
  levels(): string[][] {
    const { before, sorted } = this.topology();
    const depth = new Int32Array(before.length);
    for (const point of sorted) {
      for (const other of before[point]!) {
        depth[point] = Math.max(depth[point]!, depth[other]! + Number(other < this.nodes.length));
      }
    }
    const levels: string[][] = [];
    this.nodes.forEach((node, job) => (levels[depth[job]!] ??= []).push(node.name));
    return levels;
  }

  ancestors(name: string): string[] {
    const { before } = this.topology();
    const found = new Set(before[this.numberOf(name)]);
    for (const point of found) for (const other of before[point]!) found.add(other);
    return this.order().filter((other) => found.has(this.numberOf(other)));
  }

  descendants(name: string): string[] {
    const { before, sorted } = this.topology();
    const found = new Set([this.numberOf(name)]);
    for (const point of sorted) if (before[point]!.some((other) => found.has(other))) found.add(point);
    return this.order().filter((other) => other !== name && found.has(this.numberOf(other)));
  }

  /**
   * The chain of jobs, each held up by the one before, that ends with the last job to finish. It passes through jobs
   * that never ran, and through containers, whose time belongs to the jobs inside them.
   */
  criticalPath(): CriticalStep[] {
    const { before, sorted } = this.topology();
    const ends = this.nodes.map((node, job) =>
      (node.enqueuedAt ?? node.startedAt) && node.finishedAt && before[job]!.length === 1
        ? Date.parse(node.finishedAt)
        : NaN,
    );
    const later = (a: number, b: number): number => (b < 0 || (a >= 0 && ends[a]! > ends[b]!) ? a : b);
    const isUndo = (job: number): boolean => job >= 0 && this.nodes[job]!.kind === 'undo';
    const heldBy = new Int32Array(before.length).fill(-1);
    let [lastForward, lastUndo] = [-1, -1];
    for (const point of sorted) {
      for (const other of before[point]!) {
        heldBy[point] = later(heldBy[point]!, Number.isFinite(ends[other]) ? other : heldBy[other]!);
      }
      if (!Number.isFinite(ends[point])) continue;
      if (isUndo(point)) lastUndo = later(lastUndo, point);
      else lastForward = later(lastForward, point);
    }
    // Undoing begins when the forward work has settled, whatever the first undo lists as its parents.
    const previous = (job: number): number => (isUndo(job) && !isUndo(heldBy[job]!) ? lastForward : heldBy[job]!);
    const path: CriticalStep[] = [];
    for (let job = later(lastForward, lastUndo); job >= 0; job = previous(job)) path.push(stepOf(this.nodes[job]!));
    return path.reverse();
  }

  toJSON(): Pick<Graph, 'name' | 'flowId' | 'nodes'> {
    return { name: this.name, flowId: this.flowId, nodes: this.nodes };
  }

  /** @internal */
  numberOf(name: string): number {
    const job = this.#numbers.get(name);
    if (job !== undefined) return job;
    throw new JobNotFoundError(`${this.name} has no job "${name}".${suggestion(name, this.#numbers.keys())}`);
  }

  /** @internal */
  topology(): Topology {
    if (this.#topology) return this.#topology;
    const within = this.nodes.map((node) => (node.within === null ? -1 : this.numberOf(node.within)));
    const before = this.nodes.map(() => [this.nodes.length]);
    before.push([]);
    const lists = new Map<string[], number>();
    this.nodes.forEach((node, job) => {
      // An undo runs after its container has settled, so neither waits for the other.
      const isPart = within[job]! >= 0 && node.kind !== 'undo';
      if (isPart) before[within[job]!]!.push(job);
      // A root of a sub-graph waits for whatever its container does.
      let owner = job;
      while (isPart && this.nodes[owner]!.parents.length === 0 && within[owner]! >= 0) owner = within[owner]!;
      const { parents } = this.nodes[owner]!;
      if (parents.length === 0) return;
      if (!lists.has(parents)) lists.set(parents, before.push(parents.map((name) => this.numberOf(name))) - 1);
      before[job]![0] = lists.get(parents)!;
    });
    return (this.#topology = { before, sorted: sortPoints(before), within });
  }
}

function stepOf({ name, enqueuedAt, startedAt, finishedAt }: GraphNode): CriticalStep {
  const start = Date.parse(startedAt ?? finishedAt!);
  const queued = enqueuedAt === null ? 0 : start - Date.parse(enqueuedAt);
  return { name, queued: Math.max(0, queued), running: Math.max(0, Date.parse(finishedAt!) - start) };
}

/** Depth first, on a stack of its own, since a chain may be a million jobs long. */
function sortPoints(before: number[][]): number[] {
  const sorted: number[] = [];
  const cursor = new Int32Array(before.length).fill(-1);
  const stack: number[] = [];
  const visit = (point: number): void => {
    if (cursor[point]! >= 0) return;
    cursor[point] = 0;
    stack.push(point);
  };
  for (let first = 0; first < before.length; first++) {
    visit(first);
    while (stack.length > 0) {
      const point = stack.at(-1)!;
      const next = before[point]![cursor[point]!++];
      if (next === undefined) sorted.push(stack.pop()!);
      else visit(next);
    }
  }
  return sorted;
}
