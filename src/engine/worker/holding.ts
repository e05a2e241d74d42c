/** A claimed lease as its holder knows it, and how its attempts are kept in line with the store. */
import { CancelledError } from '../errors.js';
import { Draft } from '../rules/draft.js';
import type { LeaseBody, Node, Route } from '../rules/model.js';
import type { FlowView } from '../runtime/view.js';
import { listOf } from '../values/ranges.js';
import { type Attempt, SETTLE_BOUND } from './attempt.js';

export interface Holding {
  readonly route: Route;
  view: FlowView;
  body: LeaseBody;
  attempts: Attempt[];
  /** How many slots it has, with or without a job in them. */
  slots: number;
  /** When it started its first job, on this process's clock. */
  begunAt: number | undefined;
  /** How many writes have started jobs, and how long the jobs that have ended took in all. */
  rounds: number;
  jobTime: number;
  dispatchedAt: number;
  /** How many of its unstarted jobs are known to fit in its slice. */
  vetted: number;
  /** The most jobs that it has had ready or running at once. */
  widest: number;
}

/** Matches the attempts here with the jobs that the store says are running. Answers those jobs that have none. */
export async function matchAttempts({ view, body, attempts }: Holding): Promise<Node[]> {
  const draft = new Draft(view, 0);
  const nodes = await view.satisfy(draft, () => draft.needAll(listOf(body.running), 'ready'));
  const unmatched = new Map(nodes.map((node) => [node.index, node]));
  for (const attempt of attempts) {
    const node = attempt.isDisowned ? undefined : unmatched.get(attempt.node.index);
    if (!node) {
      disown(attempt);
      continue;
    }
    unmatched.delete(node.index);
    attempt.node = node;
    // Reservations hold only within an epoch.
    if (attempt.outcome?.is === 'expanded') attempt.outcome.first = undefined;
    if (node.record.doomed === 'abort') attempt.interrupt(cancelled(node), SETTLE_BOUND);
  }
  return [...unmatched.values()];
}

/** Stops an attempt whose job the lease no longer has. */
export function disown(attempt: Attempt, patience = SETTLE_BOUND): void {
  if (attempt.isDisowned) return;
  attempt.isDisowned = true;
  attempt.interrupt(cancelled(attempt.node), patience);
}

function cancelled({ name }: Node): CancelledError {
  return new CancelledError(`${name} was cancelled.`);
}
