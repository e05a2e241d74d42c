/** What the end of an attempt does to its job. */
import { DEFAULT_BACKOFF } from '../definition/options.js';
import type { BackoffSpec, Blueprint } from '../definition/spec.js';
import { WorkerLost } from '../errors.js';
import { isSettled } from '../states.js';
import type { Draft } from './draft.js';
import { awaits, FOREIGN_PREFIX, hastenWatch, watchOf } from './external.js';
import type { Node } from './model.js';
import { expand } from './place.js';
import { archive, fail, makeReady, settle, succeed } from './transitions.js';

/** Plain data with its values encoded, since it may come from another process. */
export type Outcome =
  | { is: 'succeeded'; output: string | null }
  | { is: 'failed'; error: string; mayRetry: boolean; thrown?: unknown }
  | { is: 'skipped'; reason?: string }
  | { is: 'snoozed'; delay: number }
  /** `first` is set once the indexes for its jobs are reserved. */
  | { is: 'expanded'; blueprint: Blueprint; first?: number }
  /** Another system's worker has the job. */
  | { is: 'delegated' }
  /** The worker is closing. */
  | { is: 'interrupted' }
  /** This worker cannot read the job's values. */
  | { is: 'declined'; why: string }
  | { is: 'lost' };

export const LOSSES_BEFORE_RUNNING_ALONE = 2;
const LOSSES_BEFORE_FAILING = 3;

/** How long a job that this worker cannot run stays out of the queue. Random, so that it meets other workers. */
export function declineDelay(): number {
  return 250 + Math.floor(Math.random() * 500);
}

function backoffDelay({ type, delay, max, jitter }: BackoffSpec, failures: number, random: number): number {
  const full = type === 'fixed' ? delay : Math.min(max, delay * 2 ** Math.min(failures - 1, 64));
  return Math.round(full * (1 - jitter * random));
}

export function conclude(draft: Draft, job: Node, outcome: Outcome): void {
  if (job.record.external) return concludeExternal(draft, job, outcome);
  concludeAttempt(draft, job, outcome);
}

function concludeExternal(draft: Draft, job: Node, outcome: Outcome): void {
  const watch = watchOf(job);
  concludeAttempt(draft, job, outcome);
  const node = draft.edit(job);
  if (outcome.is === 'failed' && !isSettled(node.state)) node.record.external = undefined;
  if (!awaits(node, watch)) hastenWatch(draft, watch.id.slice(FOREIGN_PREFIX.length), watch);
}

function concludeAttempt(draft: Draft, job: Node, outcome: Outcome): void {
  if (outcome.is === 'succeeded') return succeed(draft, job, outcome.output);
  const node = draft.edit(job);
  const { record } = node;
  if (outcome.is === 'failed' && record.doomed !== 'abort') return concludeFailure(draft, node, outcome);
  if (outcome.is === 'skipped') {
    record.reason = outcome.reason;
    settle(draft, node, 'skipped');
  } else if (record.doomed || outcome.is === 'failed') settle(draft, node, 'cancelled');
  else if (outcome.is === 'expanded') expand(draft, node, outcome.blueprint, outcome.first!);
  else if (outcome.is === 'lost') concludeLoss(draft, node);
  else {
    if (outcome.is === 'interrupted') archive(draft, node, 'interrupted');
    if (outcome.is === 'snoozed') record.waits = 'snooze';
    if (outcome.is === 'declined') record.waits = 'reader';
    const delay = outcome.is === 'snoozed' ? outcome.delay : outcome.is === 'declined' ? declineDelay() : 0;
    runAgainFreely(draft, node, delay);
  }
}

function concludeFailure(draft: Draft, node: Node, { error, mayRetry, thrown }: Outcome & { is: 'failed' }): void {
  const { record, spec } = node;
  const failures = (record.failures = (record.failures ?? 0) + 1);
  record.error = error;
  if (!mayRetry || record.doomed || failures > (spec.retries ?? 0)) return void settle(draft, node, 'failed', thrown);
  archive(draft, node, 'failed');
  record.waits = 'retry';
  makeReady(draft, node, draft.now + backoffDelay(spec.backoff ?? DEFAULT_BACKOFF, failures, Math.random()));
  draft.report('job.retrying', node, thrown);
}

function concludeLoss(draft: Draft, node: Node): void {
  const losses = (node.record.losses = (node.record.losses ?? 0) + 1);
  if (losses >= LOSSES_BEFORE_FAILING) {
    const cure = 'Look for a crash, an exit or runaway memory in it; isolate: true keeps it from the worker.';
    return fail(draft, node, new WorkerLost(`${node.name} lost its worker ${losses} times. ${cure}`));
  }
  archive(draft, node, 'lost');
  runAgainFreely(draft, node, 0);
}

function runAgainFreely(draft: Draft, node: Node, delay: number): void {
  const { record } = node;
  record.attempts = (record.attempts ?? 1) - 1;
  record.startedAt = record.worker = undefined;
  makeReady(draft, node, draft.now + delay);
}
