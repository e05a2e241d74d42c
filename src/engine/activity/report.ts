/** What is reported of workers' activity. All of it is JSON. */
import type { QueueData } from '../data.js';
import type { Outcomes, Range, Sums } from './ledger.js';

export interface ClassActivity extends Omit<Sums, 'bins'> {
  attempts: number;
  meanMs: number;
  /** At least 95% of the attempts took no longer. */
  p95Ms: number;
}

export interface Activity {
  range: Range;
  /** The milliseconds that each point covers. The last point's are not over yet. */
  step: number;
  points: (Outcomes & { at: string })[];
  /** Those that took the most time first. */
  classes: ClassActivity[];
}

export interface AgedQueue extends QueueData {
  /** Since when its oldest ready job has waited. Null if it has none, or the bounded search met none. */
  oldestAt: string | null;
  /** False if the search did not see every ready job, so that an older one may exist. */
  isOldestExact: boolean;
}
