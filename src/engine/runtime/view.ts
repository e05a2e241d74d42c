import type { JobRow } from '../backend.js';
import type { Parents } from '../rules/assignment.js';
import { type Draft, type Known, meets, type Need } from '../rules/draft.js';
import { type FlowState, membersOf, type Node, type Scope } from '../rules/model.js';
import { toLeanNodes, toNode } from '../rules/rows.js';
import { isSettled } from '../states.js';
import { listOf, span } from '../values/ranges.js';
import type { Codec } from '../values/serializer.js';
import type { Runtime } from './runtime.js';

/** A job was not as the flow's epoch implies, so the flow has changed since it was read. */
export class Outdated extends Error {}

const LARGEST_READ = 1000;
/** Reads are sized to about this, going by the rows seen so far. */
const READ_BYTES = 4_000_000;
const FARTHEST_READ_AHEAD = 512;
const BYTES_PER_NODE = 400;

const bytesOf = (job: Pick<JobRow, 'input' | 'output'>): number =>
  BYTES_PER_NODE + job.input.length + (job.output?.length ?? 0);

/**
 * What has been read of one flow in one epoch. Within an epoch a settled job never changes, and a pending one is
 * changed only by whoever makes it ready, so copies of those stay good.
 */
export class FlowView implements Known {
  flow: FlowState;
  readonly codec: Codec;
  readonly nodes = new Map<number, Node>();
  readonly counters = new Map<string, number>();
  readonly sharedParents = new Map<number, Parents>();
  /** Leases opened through this view, whose jobs it therefore has up to date. */
  readonly opened = new Set<string>();
  /** Roughly the bytes that it holds. */
  weight = 0;
  readonly #runtime: Runtime;
  readonly #isLean: boolean;
  #rowsPerRead = 64;
  #readAhead = 16;

  /** Only a worker's view may be lean: see `toLeanNodes`. */
  constructor(runtime: Runtime, flow: FlowState, isLean = false) {
    this.#isLean = isLean;
    this.#runtime = runtime;
    this.flow = flow;
    this.codec = runtime.codecFor(flow.meta.uid, flow.name);
  }

  put(node: Node): void {
    const old = this.nodes.get(node.index);
    this.weight += bytesOf(node) - (old ? bytesOf(old) : 0);
    this.nodes.set(node.index, node);
  }

  /** Runs a rule until it has every job that it needs, and answers what it then gives. */
  async satisfy<T>(draft: Draft, rule: () => T): Promise<NonNullable<T>> {
    for (;;) {
      const result = rule();
      if (draft.wanted.size === 0) return result!;
      await this.fetchWanted(draft);
    }
  }

  async fetchWanted(draft: Draft): Promise<void> {
    const wanted: Record<Need, number[]> = { any: [], ready: [], expanded: [], settled: [], output: [] };
    for (const [index, need] of draft.wanted) wanted[need].push(index);
    draft.wanted.clear();
    const last = wanted.any.at(-1);
    const reads = Object.entries(wanted).map(([need, indexes]) => this.#fetch(indexes, need as Need));
    await Promise.all([...reads, last !== undefined && this.#fetchFollowing(last, draft)]);
  }

  /** Reads jobs without keeping them. */
  async read(indexes: number[], outputs: boolean): Promise<Node[]> {
    const nodes: Node[] = [];
    await this.#readInChunks(indexes, outputs, (node) => nodes.push(node));
    return nodes;
  }

  /** Every job of the flow, each container followed by what is inside it. */
  async readAll(outputs: boolean): Promise<Node[]> {
    const { scope, undoing } = this.flow.meta;
    const tops = undoing ? [scope, undoing] : [scope];
    const byIndex = new Map<number, Node>();
    for (let scopes = tops; scopes.length > 0;) {
      const nodes = await this.read(scopes.flatMap(membersOf), outputs);
      for (const node of nodes) byIndex.set(node.index, node);
      scopes = nodes.flatMap((node) => node.record.scope ?? []);
    }
    const ordered: Node[] = [];
    const visit = (inner: Scope): void => {
      for (const index of membersOf(inner)) {
        const node = byIndex.get(index);
        if (!node) throw new Outdated(`Job ${index} of flow ${this.flow.id} is missing.`);
        ordered.push(node);
        if (node.record.scope) visit(node.record.scope);
      }
    };
    tops.forEach(visit);
    return ordered;
  }

  async #fetch(indexes: number[], need: Need): Promise<void> {
    await this.#readInChunks(indexes, need === 'output', (node) => {
      // Another lease that shares the view may have stored a newer copy meanwhile.
      if (!meets(this.nodes.get(node.index), need) && meets(node, need)) this.put(node);
    });
    const lacking = indexes.find((index) => !meets(this.nodes.get(index), need));
    if (lacking !== undefined) throw new Outdated(`Job ${lacking} of flow ${this.flow.id} is not ${need}.`);
  }

  /** Jobs are mostly declared in the order in which they run, so those after a wanted one are wanted next. */
  #fetchFollowing(index: number, draft: Draft): Promise<void> {
    const count = Math.min(this.#readAhead, this.#rowsPerRead >> 2);
    this.#readAhead = Math.min(this.#readAhead * 4, FARTHEST_READ_AHEAD);
    const following = listOf(span(index + 1, count)).filter((next) => !draft.peek(next));
    return this.#readInChunks(following, false, (node) => {
      if (!this.nodes.has(node.index) && (node.state === 'pending' || isSettled(node.state))) this.put(node);
    });
  }

  async #readInChunks(indexes: number[], outputs: boolean, take: (node: Node) => void): Promise<void> {
    let at = 0;
    const readNext = (): Promise<JobRow[]> | undefined => {
      const chunk = indexes.slice(at, (at += this.#rowsPerRead));
      if (chunk.length === 0) return undefined;
      return this.#runtime.connection.store((store) => store.readJobs(this.flow.id, chunk, { outputs }));
    };
    for (let reading = readNext(); reading;) {
      const rows = await reading;
      const bytes = rows.reduce((sum, row) => sum + bytesOf(row), 0);
      if (bytes > 0) this.#rowsPerRead = Math.min(LARGEST_READ, Math.ceil((READ_BYTES * rows.length) / bytes));
      // The store reads the next chunk while this one is parsed.
      reading = readNext();
      reading?.catch(() => {});
      (this.#isLean ? toLeanNodes(rows) : rows.map(toNode)).forEach(take);
    }
  }
}
