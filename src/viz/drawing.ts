/** The small model that every picture is drawn from. All of it is JSON. */
import type { Counts, JobKind, When } from '../engine/data.js';

/** One job, or several folded together. A property on which they differ is null. */
export interface Box {
  /** Its place in `boxes`. */
  id: number;
  /** The box around it. */
  within: number | null;
  /** A frame is a map or sub-workflow that is drawn around other boxes. */
  frame: boolean;
  /** The length of the longest chain of boxes that leads to it. */
  rank: number;
  /** The names of its first and last job. */
  first: string;
  last: string;
  /** The last part of the name, when all its jobs have the same: `Pack` for `Ship/0/Pack` and `Ship/1/Pack`. */
  ownName: string | null;
  class: string | null;
  kind: JobKind | null;
  when: When | null;
  optional: boolean | null;
  queue: string | null;
  label: string | null;
  counts: Counts;
  /** How many steps of a chain it stands for: 1 when its jobs are side by side. */
  steps: number;
  /** Jobs inside its maps and sub-workflows that have no box, and are not in `counts`. */
  hidden: number;
  critical: boolean;
  /** The earliest of its jobs' times. */
  enqueuedAt: string | null;
  startedAt: string | null;
  /** The latest of its jobs' times. */
  finishedAt: string | null;
}

/** Each box of `to` waits for each box of `from`. Either both have several, or both have one. */
export interface Link {
  from: number[];
  to: number[];
  critical: boolean;
}

export interface Drawing {
  name: string;
  flowId: string | null;
  counts: Counts;
  /** A frame comes before the boxes inside it. */
  boxes: Box[];
  links: Link[];
  /** Whether links that a longer path implies were left out. */
  thinned: boolean;
  /** The critical path's totals, in milliseconds. Null until every job has settled. */
  critical: { jobs: number; queued: number; running: number } | null;
}
