/** How states and counts look, everywhere. */
import type { Counts } from '../../engine/data.js';
import { type FlowStatus, isSettled, JOB_STATES, type JobState } from '../../engine/states.js';
import { paint } from '../output.js';
import { clean, number, shortId } from '../text.js';

type State = JobState | FlowStatus;

const LOOKS: Record<State, [mark: string, colour: (text: string) => string]> = {
  pending: ['·', paint.dim],
  enqueued: ['○', paint.blue],
  running: ['●', paint.cyan],
  waiting: ['◔', paint.yellow],
  succeeded: ['✓', paint.green],
  failed: ['✗', paint.red],
  skipped: ['–', paint.dim],
  blocked: ['⊘', paint.magenta],
  cancelled: ['⊘', paint.yellow],
  stopped: ['‖', paint.yellow],
  compensating: ['↺', paint.magenta],
  finished: ['✓', paint.green],
  compensated: ['↺', paint.magenta],
};

const IN_ORDER = [...JOB_STATES.filter(isSettled), 'running', 'waiting', 'enqueued', 'pending'] as const;

export const tint = (state: State, text: string = state): string => LOOKS[state][1](text);
export const markOf = (state: State): string => tint(state, LOOKS[state][0]);

export function titleOf({ name, id }: { name: string; id: string }): string {
  return `${paint.bold(clean(name))} ${shortId(id)}`;
}

export function settledOf(counts: Counts): number {
  return JOB_STATES.filter(isSettled).reduce((sum, state) => sum + (counts[state] ?? 0), 0);
}

export function fractionOf(counts: Counts): string {
  return `${number(settledOf(counts))}/${number(counts.total)}`;
}

/** `12 succeeded, 1 failed` */
export function breakdown(counts: Counts): string {
  return IN_ORDER.flatMap((state) => (counts[state] ? tint(state, `${number(counts[state])} ${state}`) : [])).join(
    ', ',
  );
}

/** Each final state that any job has gets a cell at least, so that one failure among a million shows. */
export function progressBar(counts: Counts, width: number): string {
  const states = JOB_STATES.filter((state) => isSettled(state) && counts[state]);
  const cells = states.map((state) => Math.max(1, Math.floor((counts[state]! / counts.total) * width)));
  const filled = Math.max(states.length, Math.floor((settledOf(counts) / (counts.total || 1)) * width));
  if (cells.length > 0) cells[cells.indexOf(Math.max(...cells))]! += filled - cells.reduce((sum, count) => sum + count);
  return (
    states.map((state, at) => tint(state, '█'.repeat(cells[at]!))).join('') + paint.dim('░'.repeat(width - filled))
  );
}
