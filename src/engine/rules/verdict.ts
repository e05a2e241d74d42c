/** Whether a job runs, going by its settled parents. */
import type { When } from '../data.js';
import type { Node } from './model.js';

const SUCCEEDED = 1;
const FAILED = 2;
const SKIPPED = 4;
const FAILED_OPTIONALLY = 8;
const CANCELLED = 16;

export type Verdict = 'run' | 'blocked' | 'skipped' | 'cancelled';

export interface Upstream {
  /** The kinds of outcome among the parents, as bits. */
  seen: number;
  cause: number | undefined;
}

function outcomeOf({ spec, state, record }: Node): number {
  if (spec.kind === 'join' && state === 'succeeded') return record.seen ?? 0;
  if (state === 'succeeded') return SUCCEEDED;
  if (state === 'skipped') return record.chosen === false ? 0 : SKIPPED;
  if (state === 'cancelled') return CANCELLED;
  return state === 'failed' && spec.optional ? FAILED_OPTIONALLY : FAILED;
}

export function survey(parents: Node[]): Upstream {
  let seen = 0;
  let cause: number | undefined;
  for (const parent of parents) {
    seen |= outcomeOf(parent);
    cause ??= parent.record.cause;
  }
  return { seen, cause };
}

/** The nearest failed job behind these parents. */
export function blockerAmong(parents: Node[]): number | undefined {
  const parent = parents.find((node) => outcomeOf(node) & FAILED);
  return parent?.state === 'failed' ? parent.index : (parent?.record.blocker ?? parent?.record.cause);
}

export function verdictFor(when: When | undefined, seen: number): Verdict {
  if (when === 'always') return 'run';
  if (when === 'failed') return seen & (FAILED | FAILED_OPTIONALLY) ? 'run' : 'skipped';
  if (when === 'any' && seen & SUCCEEDED) return 'run';
  if (seen & FAILED) return 'blocked';
  if (seen & CANCELLED) return 'cancelled';
  return when === 'noneFailed' || (seen & ~SUCCEEDED) === 0 ? 'run' : 'skipped';
}

/** Such a job still runs when a failure halts the rest. */
export function isHandler({ spec }: Node): boolean {
  return spec.when === 'failed' || spec.when === 'always';
}
