import type { Node } from '../rules/model.js';

/** How long a lease may go on starting jobs. Priority, pause and fairness hold to within this. */
export const SLICE = 50;

/** Even a job that does nothing holds its slot for a trip to the store. */
const LEAST_COST = 1;

/** How long the jobs of each class have been taking here. */
export class Pace {
  readonly #durations = new Map<string, number>();

  /** A slow run counts at once, and is forgotten gradually. */
  note(node: Node, took: number): void {
    if (node.spec.kind === 'map') return;
    this.#durations.set(node.class, Math.max(took, (took + (this.#durations.get(node.class) ?? took)) / 2));
  }

  /** In milliseconds; infinite for a class that has not run yet. */
  costOf(node: Node): number {
    return node.spec.kind === 'map' ? Infinity : Math.max(LEAST_COST, this.#durations.get(node.class) ?? Infinity);
  }
}
