import type { Tally } from '../backend.js';
import { JOB_STATES, type JobState } from '../states.js';
import type { Node } from './model.js';

const KINDS = ['total', ...JOB_STATES] as const;

export const tallyKey = (kind: JobState | 'total', queue: string): string => `${kind}:${queue}`;

/** What a write adds to its flow's tally. Keys are made once, at the end, since a write moves many jobs of few queues. */
export class TallyChange {
  readonly #queues: string[] = [];
  readonly #amounts: number[][] = [];

  add({ queue, class: stored }: Node, kind: JobState | 'total', amount: number): void {
    if (kind === 'pending' || stored === '') return;
    let at = this.#queues.lastIndexOf(queue);
    if (at < 0) at = this.#queues.push(queue) - 1;
    (this.#amounts[at] ??= KINDS.map(() => 0))[KINDS.indexOf(kind)]! += amount;
  }

  sums(): Tally | undefined {
    let tally: Tally | undefined;
    this.#amounts.forEach((amounts, at) => {
      amounts.forEach((amount, kind) => {
        if (amount !== 0) (tally ??= {})[tallyKey(KINDS[kind]!, this.#queues[at]!)] = amount;
      });
    });
    return tally;
  }
}
