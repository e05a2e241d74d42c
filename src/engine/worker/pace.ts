import type { Node } from '../rules/model.js';

/** How long a lease may go on starting jobs. Priority, pause and fairness hold to within this. */
export const SLICE = 50;

const WIDEST_CLAIM = 4;
/** Up to this many runs, however quick, a class counts as slow. */
const RUNS_IN_DOUBT = 2;

/** How long the jobs of each class have been taking here, and how many slots a lease has been wanting. */
export class Pace {
  readonly #classes = new Map<string, { duration: number; runs: number }>();

  #width = 1;
  /** Even a job that does nothing holds its slot for a trip to the store. */
  #trip = 1;

  /** How many slots to set aside for each lease that is claimed. With too few, its jobs take a write each. */
  get width(): number {
    return Math.round(this.#width);
  }

  /** A slow store must not make jobs count as slow, since handing them on takes more trips still. */
  noteTrip(took: number): void {
    this.#trip += (Math.min(took, SLICE / 5) - this.#trip) / 8;
  }

  noteWidth(slots: number): void {
    this.#width += (Math.min(slots, WIDEST_CLAIM) - this.#width) / 16;
  }

  /** Keeps the mean, but a run that took several slices counts in full at once, and is forgotten gradually. */
  note(node: Node, took: number): void {
    if (node.spec.kind === 'map') return;
    const known = this.#classes.get(node.class);
    if (!known) return void this.#classes.set(node.class, { duration: took, runs: 1 });
    known.runs++;
    const weight = took > 4 * SLICE ? 1 : known.duration > SLICE ? 1 / 2 : 1 / Math.min(known.runs, 16);
    known.duration += (took - known.duration) * weight;
  }

  /** In milliseconds; infinite for a class that has not run yet. A few quick runs prove little, and earn little. */
  costOf(node: Node): number {
    const known = node.spec.kind === 'map' ? undefined : this.#classes.get(node.class);
    return known ? Math.max(known.duration + this.#trip, (SLICE * RUNS_IN_DOUBT) / known.runs) : Infinity;
  }
}
