import { type Claimed, SMALL_FLOW } from '../backend.js';
import type { FlowState, LeaseBody } from '../rules/model.js';
import { toNode } from '../rules/rows.js';
import type { Runtime } from '../runtime/runtime.js';
import { FlowView } from '../runtime/view.js';
import { listOf, sizeOf } from '../values/ranges.js';

/** In bytes, roughly: a view that has grown past this starts afresh. */
const HEAVIEST_VIEW = 16_000_000;
const HEAVIEST_IN_ALL = 32_000_000;
const MOST_VIEWS = 200;

/** Views of large flows, shared by a worker's leases so that one need not read what another just had. */
export class Views {
  readonly #runtime: Runtime;
  readonly #byFlow = new Map<string, FlowView>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  for({ lease, jobs }: Claimed, flow: FlowState, body: LeaseBody): FlowView {
    if (jobs.length > 0) {
      const view = new FlowView(this.#runtime, flow);
      for (const row of jobs) view.put(toNode(row));
      return view;
    }
    const view = this.#byFlow.get(flow.id);
    if (view?.flow.epoch !== flow.epoch) return this.fresh(flow);
    // Another worker may have changed the lease's jobs since this one last saw them.
    const isUpToDate = view.opened.delete(lease.id) && lease.seq === 0;
    if (isUpToDate) return view;
    if (sizeOf(body.jobs) > view.nodes.size) return this.fresh(flow);
    for (const index of [listOf(body.jobs), listOf(body.running)].flat()) view.nodes.delete(index);
    return view;
  }

  /** The view, or a new one if it has grown too heavy. */
  renewed(view: FlowView): FlowView {
    return view.weight > HEAVIEST_VIEW ? this.fresh(view.flow) : view;
  }

  fresh(flow: FlowState): FlowView {
    return this.#keep(new FlowView(this.#runtime, flow, true));
  }

  /** Lets later leases use the view in which a flow was made. A small flow comes whole with every claim. */
  share(view: FlowView): void {
    if (view.nodes.size > SMALL_FLOW && view.weight <= HEAVIEST_VIEW) this.#keep(view);
  }

  #keep(view: FlowView): FlowView {
    const { flow } = view;
    this.forget(flow.id);
    let weight = 0;
    for (const other of this.#byFlow.values()) weight += other.weight;
    for (const [id, oldest] of this.#byFlow) {
      if (weight <= HEAVIEST_IN_ALL && this.#byFlow.size < MOST_VIEWS) break;
      weight -= oldest.weight;
      this.forget(id);
    }
    this.#byFlow.set(flow.id, view);
    return view;
  }

  forget(flowId: string): void {
    this.#byFlow.delete(flowId);
  }
}
