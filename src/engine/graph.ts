import type { CriticalStep, GraphNode } from './data.js';
import { JobNotFoundError } from './errors.js';
import { suggestion } from './values/suggest.js';

const time = (iso: string | null): number | null => (iso === null ? null : Date.parse(iso));

/** The shape of a flow, or of a workflow that has not been saved. */
export class Graph {
  readonly name: string;
  /** Null for an unsaved workflow. */
  readonly flowId: string | null;
  readonly nodes: GraphNode[];
  readonly #byName: Map<string, GraphNode>;

  constructor(name: string, flowId: string | null, nodes: GraphNode[]) {
    this.name = name;
    this.flowId = flowId;
    this.nodes = nodes;
    this.#byName = new Map(nodes.map((node) => [node.name, node]));
  }

  node(name: string): GraphNode {
    const node = this.#byName.get(name);
    if (node) return node;
    throw new JobNotFoundError(`${this.name} has no job "${name}".${suggestion(name, this.#byName.keys())}`);
  }

  /** Names, each after all that it waits for. A map or sub-workflow comes after the jobs inside it. */
  order(): string[] {
    return this.levels().flat();
  }

  /** Names, grouped by the length of the longest chain that leads to them. */
  levels(): string[][] {
    const { before, after } = this.#links();
    const left = new Map([...before].map(([point, others]) => [point, others.length]));
    const depth = new Map<Point, number>();
    const levels: string[][] = [];
    const ready = [...left].filter(([, count]) => count === 0).map(([point]) => point);
    for (const point of ready) {
      const level = depth.get(point) ?? 0;
      const isJob = typeof point === 'string';
      if (isJob) (levels[level] ??= []).push(point);
      for (const next of after.get(point) ?? []) {
        depth.set(next, Math.max(depth.get(next) ?? 0, level + Number(isJob)));
        left.set(next, left.get(next)! - 1);
        if (left.get(next) === 0) ready.push(next);
      }
    }
    return levels;
  }

  ancestors(name: string): string[] {
    return this.#reach(name, this.#links().before);
  }

  descendants(name: string): string[] {
    return this.#reach(name, this.#links().after);
  }

  /** The chain of jobs, each held up by the one before, that ends with the last job to finish. */
  criticalPath(): CriticalStep[] {
    const { before } = this.#links();
    const finished = (name: string): number => time(this.node(name).finishedAt) ?? -Infinity;
    const latest = (names: string[]): string | undefined =>
      names.reduce<string | undefined>((a, b) => (a !== undefined && finished(a) > finished(b) ? a : b), undefined);
    const jobsBefore = (point: Point): string[] =>
      before.get(point)!.flatMap((other) => (typeof other === 'string' ? other : jobsBefore(other)));
    const containers = new Set(this.nodes.map((node) => node.within));
    const path: CriticalStep[] = [];
    for (let name = latest(this.order()); name !== undefined; name = latest(jobsBefore(name))) {
      const node = this.node(name);
      const [ready, end] = [time(node.enqueuedAt), time(node.finishedAt)];
      if (ready === null || end === null || containers.has(name)) continue;
      const start = time(node.startedAt) ?? end;
      path.push({ name, queued: Math.max(0, start - ready), running: Math.max(0, end - start) });
    }
    return path.reverse();
  }

  toJSON(): Pick<Graph, 'name' | 'flowId' | 'nodes'> {
    return { name: this.name, flowId: this.flowId, nodes: this.nodes };
  }

  #reach(name: string, links: Map<Point, Point[]>): string[] {
    const seen = new Set<Point>(links.get(this.node(name).name));
    for (const point of seen) for (const next of links.get(point)!) seen.add(next);
    return this.order().filter((other) => seen.has(other));
  }

  #cachedLinks?: Links;

  #links(): Links {
    if (this.#cachedLinks) return this.#cachedLinks;
    const links: Links = { before: new Map(), after: new Map() };
    const add = (point: Point): void => {
      links.before.set(point, []);
      links.after.set(point, []);
    };
    const link = (from: Point, to: Point): void => {
      links.before.get(to)!.push(from);
      links.after.get(from)!.push(to);
    };
    for (const node of this.nodes) add(node.name);
    for (const node of this.nodes) {
      const parents = this.#waitsFor(node);
      if (!links.before.has(parents)) {
        add(parents);
        for (const parent of parents) link(parent, parents);
      }
      link(parents, node.name);
      if (node.within !== null) link(node.name, node.within);
    }
    return (this.#cachedLinks = links);
  }

  /** A root of a sub-graph waits for whatever its container does. */
  #waitsFor(node: GraphNode): string[] {
    return node.parents.length > 0 || node.within === null ? node.parents : this.#waitsFor(this.node(node.within));
  }
}

/** A job, or a list of parents: linking through a shared list keeps two wide blocks from making a million edges. */
type Point = string | string[];
interface Links {
  before: Map<Point, Point[]>;
  after: Map<Point, Point[]>;
}
