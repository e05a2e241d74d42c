import type { Tally } from '../backend.js';
import type { Counts } from '../data.js';
import { JOB_STATES, type JobState } from '../states.js';

type Sums = Partial<Record<JobState | 'total', number>>;

function complete(sums: Sums): Counts {
  const counts: Counts = { total: sums.total ?? 0 };
  sums.pending = JOB_STATES.reduce((left, state) => left - (sums[state] ?? 0), counts.total);
  for (const state of JOB_STATES) if (sums[state]) counts[state] = sums[state];
  return counts;
}

export function countsOf(tally: Tally): Counts {
  const sums: Sums = {};
  for (const key in tally) {
    const state = key.slice(0, key.indexOf(':')) as keyof Sums;
    sums[state] = (sums[state] ?? 0) + tally[key]!;
  }
  return complete(sums);
}

export function countsByQueue(tally: Tally): Map<string, Counts> {
  const byQueue = new Map<string, Sums>();
  for (const key in tally) {
    const colon = key.indexOf(':');
    const queue = key.slice(colon + 1);
    byQueue.set(queue, { ...byQueue.get(queue), [key.slice(0, colon)]: tally[key] });
  }
  return new Map([...byQueue].map(([queue, sums]) => [queue, complete(sums)]));
}
