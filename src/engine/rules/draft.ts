import type { NewLease, Write } from '../backend.js';
import { FLOW, UNDOING } from '../definition/spec.js';
import type { EventType } from '../events.js';
import { isSettled, type JobState } from '../states.js';
import { uniqueId } from '../values/ids.js';
import type { Ranges } from '../values/ranges.js';
import type { Codec } from '../values/serializer.js';
import type { Count, FlowState, LeaseBody, Node, Route, Scope, Task } from './model.js';
import { toHead, withMeta } from './model.js';
import { toChange, toRow } from './rows.js';
import { TallyChange } from './tally.js';

/** What a rule relies on in a job. A copy that falls short is out of date, and is read again. */
export type Need = 'any' | 'ready' | 'expanded' | 'settled' | 'output';

export function meets(node: Node | undefined, need: Need): node is Node {
  if (!node) return false;
  if (need === 'any') return true;
  if (need === 'ready') return node.state !== 'pending';
  if (need === 'expanded') return node.record.scope !== undefined;
  return isSettled(node.state) && (need === 'settled' || node.state !== 'succeeded' || node.output !== undefined);
}

/** What has been read of a flow. */
export interface Known {
  readonly flow: FlowState;
  readonly codec: Codec;
  readonly nodes: Map<number, Node>;
  /** The highest value seen of each counter. */
  readonly counters: Map<string, number>;
}

export interface Happening {
  type: EventType;
  node?: Node;
  /** What the job threw, where it threw in this process. */
  thrown?: unknown;
}

interface Edit {
  node: Node;
  /** Null for a job that the store does not have yet. */
  was: JobState | null;
  hasOutput: boolean;
  log: string | undefined;
  /** The copy that was known when the write was sealed. */
  base: Node | undefined;
}

/** Stands for the delivery that the lease gets when its write is sent. */
export const TO_DELIVER = '';

/** A chore if it has no route, dormant until `wakeAt` if that is given, and else on offer. */
export function newLease(route: Route | null, body: LeaseBody, wakeAt?: number | null): NewLease {
  return {
    id: uniqueId(),
    queue: route?.queue ?? null,
    priority: route?.priority ?? 0,
    body: JSON.stringify(body),
    delivery: wakeAt === undefined ? TO_DELIVER : null,
    holder: null,
    token: null,
    checkAt: wakeAt ?? null,
  };
}

export const counterKey = ({ of, index }: Pick<Count, 'of' | 'index'>): string => `${of[0]}${index}`;

/**
 * The next write to a flow, as the rules build it up. A rule that lacks a job asks for it with `need`, changes nothing
 * and returns; its caller reads what is `wanted` and runs it again.
 */
export class Draft {
  flow: FlowState;
  readonly known: Known;
  readonly codec: Codec;
  readonly now: number;
  /** How many more jobs the tasks may touch, which keeps a worker's write small. */
  budget = Infinity;
  /** The worker for which new leases are reserved. */
  owner: string | null = null;
  /** The queue whose ready jobs are likely to start in this same write. */
  queue: string | undefined;
  tasks: Task[] = [];
  needsRepair = false;
  /** The repair that is needed is to begin the undoing. */
  needsUndoing = false;
  /** Why a task was left undone: it needs a value that this process cannot read. */
  unreadable: Error | undefined;
  /** Jobs that have become ready and have no lease yet. */
  ready: Node[] = [];
  readonly wanted = new Map<number, Need>();
  readonly counts = new Map<string, Count>();
  readonly happenings: Happening[] = [];
  /** The parts of the write that are not jobs or the head. */
  readonly write: Write;
  readonly #edits = new Map<number, Edit>();
  readonly #tally = new TallyChange();
  #discarded: Set<number> | undefined;
  #deadlines: Map<number, Ranges> | undefined;

  constructor(known: Known, now: number) {
    this.known = known;
    this.flow = known.flow;
    this.codec = known.codec;
    this.now = now;
    // Every write has the parts that most have, which keeps the code that reads them on one fast path.
    this.write = {
      flow: known.flow.id,
      epoch: known.flow.epoch,
      lease: undefined,
      create: undefined,
      head: undefined,
      insert: undefined,
      update: undefined,
      tally: undefined,
      open: undefined,
      notice: undefined,
      report: undefined,
    };
  }

  peek(index: number): Node | undefined {
    return this.#edits.get(index)?.node ?? this.known.nodes.get(index);
  }

  need(index: number, need: Need): Node | undefined {
    const node = this.peek(index);
    // The draft's own copy may be from before the output was read.
    if (need === 'output' && node?.state === 'succeeded' && node.output === undefined)
      node.output = this.known.nodes.get(index)?.output;
    if (meets(node, need)) return node;
    if (need !== 'any' && this.wanted.get(index) !== 'output') this.wanted.set(index, need);
    else if (!this.wanted.has(index)) this.wanted.set(index, need);
    return undefined;
  }

  /** All of them, or undefined if any is lacking. */
  needAll(indexes: number[], need: Need): Node[] | undefined {
    const nodes = indexes.map((index) => this.need(index, need));
    return nodes.includes(undefined) ? undefined : (nodes as Node[]);
  }

  needScope(scope: number): Scope | undefined {
    if (scope === FLOW) return this.flow.meta.scope;
    return scope === UNDOING ? this.flow.meta.undoing : this.need(scope, 'expanded')?.record.scope;
  }

  /** The draft's own copy of the job, which may be changed; so may the top level of its record. */
  edit(node: Node): Node {
    const edit = this.#edits.get(node.index);
    if (edit) return edit.node;
    const copy = copyOf(node);
    this.#edits.set(node.index, { node: copy, was: node.state, hasOutput: false, log: undefined, base: undefined });
    return copy;
  }

  setOutput(node: Node, output: string | null): void {
    this.edit(node).output = output;
    this.#edits.get(node.index)!.hasOutput = true;
  }

  /** The output that this draft gives a job, if any. */
  freshOutput({ index }: Node): string | null | undefined {
    const edit = this.#edits.get(index);
    return edit?.hasOutput ? edit.node.output : undefined;
  }

  setLog(node: Node, log: string): void {
    this.edit(node);
    this.#edits.get(node.index)!.log = log;
  }

  insert(node: Node): void {
    this.#edits.set(node.index, { node, was: null, hasOutput: false, log: undefined, base: undefined });
  }

  discard(node: Node): void {
    (this.#discarded ??= new Set()).add(node.index);
    const stored = this.known.nodes.get(node.index)!;
    this.#edits.delete(node.index);
    this.#tally.add(stored, 'total', -1);
    this.#tally.add(stored, stored.state, -1);
  }

  isDiscarded(index: number): boolean {
    return this.#discarded?.has(index) === true;
  }

  /** The draft's own copy of the flow, under a new epoch. It and the top level of its meta may be changed. */
  editFlow(): FlowState {
    if (this.flow !== this.known.flow) return this.flow;
    this.flow = withMeta(this.flow, Object.assign({}, this.flow.meta));
    this.flow.epoch = uniqueId();
    return this.flow;
  }

  report(type: EventType, node?: Node, thrown?: unknown): void {
    if (node?.class !== '') this.happenings.push({ type, node, thrown });
  }

  open(route: Route | null, body: Omit<LeaseBody, 'uid' | 'at'>, wakeAt?: number | null): NewLease {
    const lease = newLease(route, Object.assign({ uid: this.flow.meta.uid, at: wakeAt ?? this.now }, body), wakeAt);
    lease.holder = route && this.owner;
    (this.write.open ??= []).push(lease);
    return lease;
  }

  /** The jobs that have a deadline at this time; the flow's own needs no entry. */
  deadlineAt(time: number): Ranges {
    this.#deadlines ??= new Map();
    if (!this.#deadlines.has(time)) this.#deadlines.set(time, []);
    return this.#deadlines.get(time)!;
  }

  get isEmpty(): boolean {
    const { open, leave, close, rewrite } = this.write;
    const hasLeaseChanges = open || leave || close || rewrite;
    return this.#edits.size === 0 && this.counts.size === 0 && this.flow === this.known.flow && !hasLeaseChanges;
  }

  /** Completes the write. Call it once. */
  seal(): Write {
    const { write } = this;
    this.#deadlines?.forEach((jobs, time) => this.open(null, { chore: { is: 'deadline', jobs } }, time));
    for (const edit of this.#edits.values()) {
      const { node, was } = edit;
      edit.base = this.known.nodes.get(node.index);
      if (was === null) {
        (write.insert ??= []).push(toRow(node));
        this.#tally.add(node, 'total', 1);
      } else (write.update ??= []).push(toChange(node, edit.hasOutput ? node.output : undefined, edit.log));
      if (was === node.state) continue;
      if (was !== null) this.#tally.add(node, was, -1);
      this.#tally.add(node, node.state, 1);
    }
    write.tally = this.#tally.sums();
    if (this.#discarded) write.discard = [...this.#discarded];
    if (this.counts.size > 0) write.count = [...this.counts].map(([key, { amount }]) => [key, amount]);
    if (this.flow !== this.known.flow) write.head = toHead(this.flow);
    return write;
  }

  /**
   * Gives the jobs as they stand once the write is applied. A job that it hands on may be taken up before the write is
   * answered; such a one is left out, since what is known of it is then newer.
   */
  tell(view: { put(node: Node): void }): void {
    for (const { node, base } of this.#edits.values()) if (this.known.nodes.get(node.index) === base) view.put(node);
  }
}

function copyOf({ index, name, class: stored, queue, spec, input, state, record, output, parentCount }: Node): Node {
  return {
    index,
    name,
    class: stored,
    queue,
    spec,
    input,
    state,
    record: Object.assign({}, record),
    output,
    parentCount,
  };
}
