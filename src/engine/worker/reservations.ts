/** A job that becomes a sub-graph takes two writes: one reserves indexes for its jobs, and the next adds them. */
import type { Tally } from '../backend.js';
import { tooManyJobs } from '../definition/site.js';
import type { Outcome } from '../rules/conclude.js';
import { counterKey, type Draft } from '../rules/draft.js';
import { countsOf } from '../runtime/counts.js';
import type { Attempt } from './attempt.js';

const RESERVATION = { of: 'added', index: 0 } as const;
export const RESERVATION_KEY = counterKey(RESERVATION);

type Expanded = Extract<Outcome, { is: 'expanded' }>;

export function reserveIndexes(draft: Draft, attempts: Attempt[]): void {
  const amount = attempts.reduce((sum, { outcome }) => sum + (outcome as Expanded).blueprint.jobs.length, 0);
  draft.counts.set(RESERVATION_KEY, { ...RESERVATION, amount, total: 0 });
}

/** Gives each waiting sub-graph its indexes, from the store's answer, or fails it if the flow would be too large. */
export function placeReservations(
  { draft, reserving }: { draft: Draft; reserving: Attempt[] },
  end: number,
  tally: Tally,
  maxJobs: number,
): void {
  let first = draft.flow.meta.next + end - draft.counts.get(RESERVATION_KEY)!.amount;
  let total = countsOf(tally).total;
  for (const attempt of reserving) {
    const outcome = attempt.outcome as Expanded;
    const { name } = attempt.node;
    outcome.first = first;
    first += outcome.blueprint.jobs.length;
    total += outcome.blueprint.jobs.length;
    if (total <= maxJobs) continue;
    const thrown = tooManyJobs(name, maxJobs);
    attempt.outcome = { is: 'failed', error: draft.codec.encodeError(thrown, name), mayRetry: false, thrown };
  }
}
