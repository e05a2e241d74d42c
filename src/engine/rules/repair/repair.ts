import { FLOW, UNDOING } from '../../definition/spec.js';
import { JobNotFoundError } from '../../errors.js';
import { listOf } from '../../values/ranges.js';
import { suggestion } from '../../values/suggest.js';
import { Draft } from '../draft.js';
import { type FlowState, membersOf, type Node, type Scope } from '../model.js';

/** A change that an operator, a deadline or a halting failure makes to a flow. */
export interface Operation {
  /** False if there is nothing to do; throws if the flow's status forbids it. */
  check(flow: FlowState): boolean;
  /** Changes only the head, so that the jobs need not be read nor the workers held. */
  head?: (draft: Draft) => void;
  /** Changes jobs. What follows from that is worked out afterwards. */
  apply?(repair: Repair): void;
}

/** A draft that has every job of its flow, while no worker writes to it. */
export class Repair extends Draft {
  /** Jobs taken from the leases that had them, whatever state they end up in. */
  readonly revoked = new Set<number>();

  job(index: number): Node {
    return this.peek(index)!;
  }

  /** Every job, after its parents and its container. */
  ordered(): Node[] {
    const { scope, undoing } = this.flow.meta;
    const order: Node[] = [];
    const waiting = new Map<number, number>();
    const enter = (inner: Scope | undefined): void => {
      for (const index of inner ? membersOf(inner) : [])
        if (this.job(index).parentCount === 0) order.push(this.job(index));
    };
    enter(scope);
    enter(undoing);
    for (const node of order) {
      enter(node.record.scope);
      for (const index of listOf(node.spec.children)) {
        const left = (waiting.get(index) ?? this.job(index).parentCount) - 1;
        if (left > 0) waiting.set(index, left);
        else order.push(this.job(index));
      }
    }
    return order;
  }

  parentsOf(node: Node): Node[] {
    return listOf(node.spec.parents).map((index) => this.job(index));
  }

  containerOf({ spec: { within = FLOW } }: Node): Node | undefined {
    return within === FLOW || within === UNDOING ? undefined : this.job(within);
  }

  find(name: string): Node | undefined {
    for (const node of this.known.nodes.values())
      if (node.name === name && node.class !== '') return this.job(node.index);
    return undefined;
  }

  named(name: string): Node {
    const node = this.find(name);
    if (node) return node;
    throw noSuchJob(this.flow, name, [...this.known.nodes.values()]);
  }
}

export function noSuchJob(flow: { id: string }, name: string, jobs: { name: string }[]): JobNotFoundError {
  const names = jobs.map((job) => job.name).filter(Boolean);
  return new JobNotFoundError(`Flow ${flow.id} has no job "${name}".${suggestion(name, names)}`);
}
