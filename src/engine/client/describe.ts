/** Turns stored jobs into what the client reports. */
import type { AttemptData, DecisionData, GraphNode, JobData, WorkerData } from '../data.js';
import { defineAt } from '../definition/ref.js';
import { FLOW, type FlowInput, type JobInput, type Source } from '../definition/spec.js';
import { isGushError } from '../errors.js';
import type { DecisionDetail } from '../rules/gates.js';
import type { FlowState, Node, PastAttempt } from '../rules/model.js';
import { valueOf } from '../rules/sources.js';
import { isSettled } from '../states.js';
import { listOf, type Ranges, sizeOf } from '../values/ranges.js';
import type { Codec } from '../values/serializer.js';
import { iso } from '../values/time.js';
import { reasonFor } from './reasons.js';

const NONE: string[] = Object.freeze([]) as unknown as string[];

/** Some jobs of a flow, and all that they refer to: see `relativesOf`. */
export class Family {
  readonly #nodes: Map<number, Node>;
  readonly #mostParents: number;
  readonly #joins = new Map<number, { nodes: Node[]; names: string[] }>();

  constructor(nodes: Iterable<Node>, mostParents = Infinity) {
    this.#mostParents = mostParents;
    this.#nodes = new Map();
    for (const node of nodes) this.#nodes.set(node.index, node);
  }

  get(index: number | undefined): Node | undefined {
    return index === undefined ? undefined : this.#nodes.get(index);
  }

  /** With hidden joins replaced by the jobs that they stand for. Jobs behind one join get the same arrays. */
  parentsOf(node: Node): { nodes: Node[]; names: string[] } {
    return node.parentCount === 0 ? { nodes: [], names: NONE } : this.among(node.spec.parents);
  }

  among(jobs: Ranges | undefined): { nodes: Node[]; names: string[] } {
    const direct = listOf(jobs, 0, this.#mostParents).flatMap((index) => this.#nodes.get(index) ?? []);
    if (direct.length === 1 && direct[0]!.class === '') return this.#behind(direct[0]!);
    const hasJoin = direct.some((parent) => parent.class === '');
    const nodes = hasJoin
      ? [...new Set(direct.flatMap((parent) => (parent.class === '' ? this.#behind(parent).nodes : parent)))]
      : direct;
    return { nodes, names: nodes.map(({ name }) => name) };
  }

  /** Whether only the first of its parents were read. */
  lacksParents({ spec }: Node): boolean {
    if (this.#mostParents === Infinity) return false;
    if (sizeOf(spec.parents) > this.#mostParents) return true;
    const direct = listOf(spec.parents).map((index) => this.#nodes.get(index));
    return direct.some((parent) => parent?.class === '' && this.lacksParents(parent));
  }

  outline(node: Node): GraphNode {
    const { spec, record } = node;
    const undone = this.get(spec.undoes);
    const { names } = this.parentsOf(node);
    return {
      name: node.name,
      class: node.class,
      kind: spec.kind === undefined || spec.kind === 'join' ? 'job' : spec.kind,
      state: node.state,
      parents: undone ? [undone.name, ...names] : names,
      within: (spec.within ?? FLOW) < 0 ? null : (this.get(spec.within)?.name ?? null),
      when: undone ? 'succeeded' : (spec.when ?? 'succeeded'),
      optional: spec.optional ?? false,
      queue: node.queue,
      label: record.label ?? null,
      enqueuedAt: iso(record.enqueuedAt),
      startedAt: iso(record.startedAt),
      finishedAt: iso(record.finishedAt),
    };
  }

  #behind(join: Node): { nodes: Node[]; names: string[] } {
    if (!this.#joins.has(join.index)) this.#joins.set(join.index, this.parentsOf(join));
    return this.#joins.get(join.index)!;
  }
}

/** The indexes of the jobs that describing this one looks at. Those of a join or an undone job are needed in turn. */
export function relativesOf({ spec, record }: Node, mostParents: number): number[] {
  return listOf(spec.parents, 0, mostParents).concat(
    [spec.within, spec.undoes, record.blocker ?? record.cause].filter((index): index is number => (index ?? FLOW) >= 0),
  );
}

export class Describer {
  readonly flow: FlowState;
  readonly codec: Codec;
  readonly family: Family;
  /** Undefined if no job waits for one. */
  readonly workers: WorkerData[] | undefined;
  readonly pausedQueues: Set<string>;
  readonly now: number;
  readonly #globals: Record<string, unknown>;
  /** A wide fan often pipes one output to every job. */
  readonly #piped = new Map<string, unknown>();

  constructor(facts: Pick<Describer, 'flow' | 'codec' | 'family' | 'workers' | 'pausedQueues' | 'now'>) {
    this.flow = facts.flow;
    this.codec = facts.codec;
    this.family = facts.family;
    this.workers = facts.workers;
    this.pausedQueues = facts.pausedQueues;
    this.now = facts.now;
    this.#globals = this.codec.decode<FlowInput>(this.flow.input, null, 'input').globals;
  }

  describe(node: Node): JobData {
    const { codec, family } = this;
    const { name, spec, record, state } = node;
    const outline = family.outline(node);
    const { params, args, item } = this.#inputOf(family.get(spec.undoes) ?? node);
    const history = this.#historyOf(node);
    const isBetweenAttempts = !isSettled(state) && state !== 'pending' && history.at(-1)?.outcome === 'failed';
    const job: JobData = {
      flowId: this.flow.id,
      name,
      class: node.class,
      kind: outline.kind,
      state,
      parents: outline.parents,
      within: outline.within,
      when: outline.when,
      optional: outline.optional,
      queue: node.queue,
      priority: spec.priority ?? 0,
      params: { ...this.#globals, ...params },
      output: codec.output(node),
      error: isBetweenAttempts ? history.at(-1)!.error : codec.error(record.error, name),
      attempts: record.attempts ?? 0,
      history,
      worker: record.worker ?? null,
      enqueuedAt: outline.enqueuedAt,
      startedAt: outline.startedAt,
      finishedAt: outline.finishedAt,
      reason: reasonFor(node, this),
      label: outline.label,
      progress: record.progress ?? null,
      properties: JSON.parse(record.properties ?? '{}') as Record<string, unknown>,
      decision: this.#decisionOf(node),
    };
    if (family.lacksParents(node)) job.hasMoreParents = true;
    if (args) job.args = args;
    if (item !== undefined) job.item = item;
    return job;
  }

  #inputOf(node: Node): JobInput {
    const { input, name, spec } = node;
    const own = input === '' ? {} : this.codec.decode<JobInput>(input, name, 'input');
    for (const pipe of spec.pipes ?? [])
      defineAt(own, pipe.path, { value: this.family.lacksParents(node) ? null : this.#pipedFrom(pipe) });
    const map = spec.item === undefined ? undefined : this.family.get(spec.within);
    const shared = map?.record.scope?.params;
    return shared === undefined ? own : { ...own, params: this.codec.decode(shared, map!.name, 'item params') };
  }

  /** Null until its jobs have ended, and if they lack what is picked. */
  #pipedFrom({ jobs, pick }: Source): unknown {
    const key = JSON.stringify([jobs, pick]);
    if (this.#piped.has(key)) return this.#piped.get(key);
    const { nodes } = this.family.among(jobs);
    let value = null;
    try {
      if (nodes.every(({ state }) => isSettled(state))) value = valueOf(nodes, pick, this.codec);
    } catch (error) {
      if (!isGushError(error, 'GUSH_OUTPUT')) throw error;
    }
    this.#piped.set(key, value);
    return value;
  }

  #historyOf({ name, state, record }: Node): AttemptData[] {
    const { attempts: attempt = 0, startedAt, finishedAt, worker, error } = record;
    const current =
      startedAt === undefined ? [] : [{ attempt, outcome: state, startedAt, finishedAt, worker, error } as PastAttempt];
    return [...(record.history ?? []), ...current].map((past) => ({
      attempt: past.attempt,
      outcome: past.outcome,
      startedAt: iso(past.startedAt),
      finishedAt: iso(past.finishedAt),
      worker: past.worker ?? null,
      error: this.codec.error(past.error, name),
    }));
  }

  #decisionOf({ name, record: { decision } }: Node): DecisionData | null {
    if (!decision) return null;
    const { reason = null } = decision.detail
      ? this.codec.decode<DecisionDetail>(decision.detail, name, 'decision')
      : {};
    return { verdict: decision.verdict, by: decision.by, at: iso(decision.at), reason };
  }
}
